#include "driver/session.h"

#include "dialect/tla.h"
#include "driver/after_pass.h"
#include "driver/text_limits.h"
#include "encoding/encode.h"
#include "passes/passes.h"

#include <llvm/Support/ErrorHandling.h>
#include <mlir/Parser/Parser.h>

#include <new>

namespace tlasim::compiler {

using namespace mlir;

namespace {

std::string formatRemarks(const Remark &fault, const std::vector<Remark> &notes) {
  auto place = [](const Remark &remark) {
    return remark.frames.empty()
               ? ""
               : fmt::format("{}:{}: ", remark.frames[0].file, remark.frames[0].line);
  };
  std::string text = place(fault) + fault.message;
  for (const Remark &note : notes)
    text += "\n" + place(note) + "note: " + note.message;
  return text;
}

/// Where LLVM calls malloc itself, it would abort. This fails as `new` does.
[[noreturn]] void failToAllocate(void *, const char *, bool) {
  if (std::new_handler handler = std::get_new_handler())
    handler();
  throw std::bad_alloc();
}

[[maybe_unused]] const bool handlesAllocation =
    (llvm::install_bad_alloc_error_handler(failToAllocate), true);

} // namespace

CompileError::CompileError(Remark fault, std::vector<Remark> notes)
    : Error(ExitStatus::KernelAtFault, formatRemarks(fault, notes)), fault(std::move(fault)),
      notes(std::move(notes)) {}

Session::Session() : context(dialects(), MLIRContext::Threading::DISABLED) {
  context.loadAllAvailableDialects();
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) {
    remarks.push_back({diagnostic.str(), framesOf(diagnostic.getLocation())});
    for (const Diagnostic &note : diagnostic.getNotes())
      remarks.push_back({note.str(), framesOf(note.getLocation())});
  });
}

void Session::check(LogicalResult result) {
  if (succeeded(result))
    return;
  std::vector<Remark> reported = std::exchange(remarks, {});
  reported.resize(std::max<size_t>(reported.size(), 1), {"the kernel does not compile"});
  throw CompileError(reported.front(), {reported.begin() + 1, reported.end()});
}

isa::Kernel Session::compile(ModuleOp module, const Options &options, const Sources &sources,
                             PassDumps *dumps) {
  check(runPasses(module, options, dumps));
  return encode(*module.getOps<ascend::KernelOp>().begin(), options.arch, sources);
}

PassDumps Session::dumpPasses(ModuleOp module, const Options &options) {
  PassDumps dumps;
  check(runPasses(module, options, &dumps));
  return dumps;
}

std::string printWithLocations(Operation *op) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  op->print(stream, OpPrintingFlags().enableDebugInfo().assumeVerified());
  return text;
}

OwningOpRef<ModuleOp> Session::parse(const std::string &text, const std::string &fileName) {
  checkNestingOfText(text, fileName);
  StringRef content = text;
  content.consume_front("\xEF\xBB\xBF");
  OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(content, &context, fileName);
  check(success(static_cast<bool>(module)));
  Block &body = *module->getBody();
  if (!llvm::hasSingleElement(body) || !mlir::isa<tla::KernelOp>(body.front()))
    throw CompileError({"expected one tla.kernel, and nothing else", {{fileName, 1}}}, {});
  return module;
}

isa::Kernel compileText(const std::string &text, const std::string &fileName,
                        const Options &options, PassDumps *dumps) {
  Session session;
  return session.compile(*session.parse(text, fileName), options, {{fileName, text}}, dumps);
}

} // namespace tlasim::compiler
