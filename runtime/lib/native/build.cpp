#include "isa/ascendc.h"
#include "isa/native_sources.h"
#include "native/host_compiler.h"
#include "native/rewrite.h"
#include "runtime/native.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>

namespace tlasim::runtime {
namespace {

namespace fs = std::filesystem;
using isa::FunctionKind;

/// Room for each way through a vector function, such as each trip count, to be one of its own.
constexpr size_t kMaxRecordedFunctions = 1 << 16;
constexpr size_t kMaxRememberedBuilds = 256;
constexpr std::string_view kExported = "extern \"C\" __attribute__((visibility(\"default\")))";

std::string hostEntry(const isa::Kernel &kernel) {
  isa::AscendCEntry entry = isa::ascendCEntry(kernel);
  std::vector<std::string> arguments;
  arguments.reserve(entry.parameters.size());
  for (const isa::EntryParameter &parameter : entry.parameters)
    arguments.push_back(fmt::format("({})values[{}]", parameter.type, arguments.size()));
  return fmt::format("{} void tla_enter(const uint64_t *values) {{ {}({}); }}\n", kExported,
                     entry.name, fmt::join(arguments, ", "));
}

std::string tileLibraryGlue(const isa::Kernel &kernel) {
  std::string text = fmt::format(
      "{} void tla_enter_core(const tlasim_host::Place &place, void *(*shared)(uint64_t, size_t)) "
      "{{ tlasim_host::enterCore(place, shared); }}\n",
      kExported);
  if (std::ranges::count(kernel.arguments, isa::DType::bf16, &isa::Argument::type) > 0)
    text += "static_assert(!std::is_same_v<bfloat16_t, half>, \"with this compiler pto-isa takes "
            "bf16 for f16; name g++ 13 or later in CXX\");\n";
  return text;
}

std::string hostSource(const isa::Kernel &kernel, bool whole, bool onTiles) {
  std::string text =
      whole ? isa::emitAscendC(kernel) + hostEntry(kernel) : isa::emitNativeFunctions(kernel);
  return text + (onTiles ? tileLibraryGlue(kernel) : "tlasim_host::Chip *tlasim_chip;\n");
}

bool runsCpp(const isa::Kernel &kernel, FunctionKind core, bool whole) {
  const isa::Function *program = kernel.program(core);
  return program != nullptr && (whole || std::ranges::count(program->code, isa::Opcode::CallExtern,
                                                            &isa::Instruction::opcode) > 0);
}

/// The compiler would only name a line that the user has never seen.
void checkSymbols(const isa::Kernel &kernel) {
  for (const isa::NativeCode &native : kernel.natives) {
    std::string symbol = native.symbol.empty() ? "kernel_entry" : native.symbol;
    std::string text = isa::bundleNativeCode(kernel, native);
    if (text.find(symbol) == std::string::npos && text.find("##") == std::string::npos)
      throw NativeBuildError(fmt::format(
          "{}:1: it does not define {}", kernel.sources[native.source].path,
          native.symbol.empty() ? "`extern \"C\" void kernel_entry(__gm__ int64_t *args)`"
                                : "`" + symbol + "`"));
  }
}

struct Build {
  std::array<fs::path, 2> libraries;
  std::vector<OnChipArray> arrays;
};

/// Remembers each build, so that a further launch starts no compiler. A source holds all of its
/// headers but the tile library's, which is therefore looked at again.
Build buildLibraries(const isa::Kernel &kernel, bool whole) {
  static std::mutex mutex;
  static std::map<std::string, Build> remembered;
  bool onTiles = usesTileLibrary(kernel);
  std::string source = hostSource(kernel, whole, onTiles);
  std::string key = fmt::format("{}\n{}", kernel.allocations.size(), source);
  std::vector<std::string> folders = isa::ascendCEntry(kernel).includeDirs;
  for (const isa::NativeCode &native : kernel.natives) // for an #include that a macro names
    if (fs::path path = kernel.sources[native.source].path; path.is_absolute())
      folders.push_back(path.parent_path());
  std::array<std::optional<HostCompiler>, 2> compilers;
  for (FunctionKind core : {FunctionKind::cube, FunctionKind::vector})
    if (runsCpp(kernel, core, whole))
      key += compilers[static_cast<size_t>(core)]
                 .emplace(kernel.arch, core, folders, onTiles)
                 .describe();

  auto isThere = [](const fs::path &library) { return library.empty() || fs::exists(library); };
  if (std::scoped_lock lock(mutex); !onTiles)
    if (auto found = remembered.find(key);
        found != remembered.end() && std::ranges::all_of(found->second.libraries, isThere))
      return found->second;
  checkSymbols(kernel);
  Build build;
  for (size_t i = 0; i < compilers.size(); ++i) {
    if (!compilers[i])
      continue;
    std::string text = compilers[i]->preprocess(source);
    build.libraries[i] = compilers[i]->link(
        onTiles ? text : rewriteForHost(text, kernel.allocations.size(), build.arrays));
  }
  std::scoped_lock lock(mutex);
  if (remembered.size() == kMaxRememberedBuilds)
    remembered.clear();
  return remembered[key] = build;
}

void addArray(isa::Kernel &kernel, const OnChipArray &array) {
  auto source = std::ranges::find(kernel.sources, array.file, &isa::SourceFile::path);
  kernel.locations.push_back({static_cast<int32_t>(source - kernel.sources.begin()), array.line});
  if (source == kernel.sources.end())
    kernel.sources.push_back({array.file, ""});
  kernel.allocations.push_back(
      {.name = array.name,
       .memory = array.memory,
       .location = static_cast<isa::LocationId>(kernel.locations.size() - 1)});
}

} // namespace

bool usesTileLibrary(const isa::Kernel &kernel) {
  return std::ranges::any_of(kernel.natives, [&](const isa::NativeCode &native) {
    auto holdsLibrary = [](const fs::path &folder) {
      std::error_code ignored;
      return fs::exists(folder / "pto" / "pto-inst.hpp", ignored);
    };
    if (!native.symbol.empty() || std::ranges::none_of(native.includeDirs, holdsLibrary))
      return false;
    std::string text = isa::bundleNativeCode(kernel, native);
    return text.find("<pto/") != std::string::npos || text.find("\"pto/") != std::string::npos;
  });
}

std::shared_ptr<sim::NativeKernel> buildForHost(const isa::Kernel &kernel, bool whole) {
  whole = whole || kernel.nativeProgram(FunctionKind::cube) != nullptr ||
          kernel.nativeProgram(FunctionKind::vector) != nullptr;
  Build build = buildLibraries(kernel, whole);
  auto native = std::make_shared<sim::NativeKernel>(
      sim::NativeKernel{kernel, kernel.allocations.size(), kernel.functions.size(), build.libraries,
                        whole, lineInLibrary});
  native->kernel.functions.reserve(kernel.functions.size() + kMaxRecordedFunctions);
  for (const OnChipArray &array : build.arrays)
    addArray(native->kernel, array);
  return native;
}

} // namespace tlasim::runtime
