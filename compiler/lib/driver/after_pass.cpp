#include "driver/after_pass.h"

#include "driver/session.h"
#include "passes/passes.h"

#include <mlir/Parser/Parser.h>
#include <mlir/Pass/Pass.h>
#include <mlir/Pass/PassInstrumentation.h>

namespace tlasim::compiler {

using namespace mlir;

namespace {

/// Parsing also verifies.
LogicalResult checkRoundTrip(const std::string &text, StringRef pass, Operation *module) {
  std::string name = ("the dump after " + pass).str();
  OwningOpRef<ModuleOp> parsed = parseSourceString<ModuleOp>(text, module->getContext(), name);
  if (!parsed)
    return failure();
  std::string again = printWithLocations(*parsed);
  if (again == text)
    return success();
  auto line = 1 + std::count(text.begin(), std::ranges::mismatch(text, again).in1, '\n');
  return emitError(FileLineColLoc::get(module->getContext(), name, line, 0))
         << "this line prints differently once it has been parsed, which is a fault of the "
            "compiler";
}

class AfterEachPass : public PassInstrumentation {
public:
  AfterEachPass(const Options &options, PassDumps *dumps, LogicalResult &outcome)
      : options(options), dumps(dumps), outcome(outcome) {}

  void runAfterPass(Pass *pass, Operation *op) override {
    OwningOpRef<ModuleOp> copy = cast<ModuleOp>(op).clone();
    (void)annotate(*copy, options);
    std::string text = printWithLocations(*copy);
    if (options.verification == Verification::roundtrip && succeeded(outcome))
      outcome = checkRoundTrip(text, pass->getArgument(), op);
    if (dumps && !isLinearPlanner(*pass))
      dumps->emplace_back(pass->getArgument(), std::move(text));
  }

private:
  const Options &options;
  PassDumps *dumps;
  LogicalResult &outcome;
};

} // namespace

LogicalResult runPasses(ModuleOp module, const Options &options, PassDumps *dumps) {
  LogicalResult roundTrips = success();
  PassManager manager(module.getContext());
  manager.enableVerifier(options.verification != Verification::none);
  if (dumps || options.verification == Verification::roundtrip)
    manager.addInstrumentation(std::make_unique<AfterEachPass>(options, dumps, roundTrips));
  buildPipeline(manager, options);
  return success(succeeded(manager.run(module)) && succeeded(roundTrips));
}

} // namespace tlasim::compiler
