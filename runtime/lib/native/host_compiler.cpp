#include "native/host_compiler.h"

#include "isa/kernel.h"
#include "runtime/native.h"
#include "support/file.h"
#include "support/process.h"

#include <fmt/format.h>

#include <cstdlib>
#include <set>
#include <sstream>
#include <unistd.h>

namespace tlasim::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kCompileLimit{900};
constexpr size_t kMaxPreprocessedBytes = size_t{1} << 30;
constexpr int kMaxMessageLines = 40;

std::string digestOf(std::string_view text) {
  return fmt::format("{:016x}{:x}", std::hash<std::string_view>()(text), text.size());
}

/// The user's cache, or else a folder that goes with the process.
fs::path nativeCache() {
  const char *cache = std::getenv("XDG_CACHE_HOME"), *home = std::getenv("HOME");
  fs::path folder = cache != nullptr && *cache != '\0' ? fs::path(cache)
                    : home != nullptr                  ? fs::path(home) / ".cache"
                                                       : fs::path();
  std::error_code ignored;
  if (!folder.empty()) {
    folder = fs::absolute(folder / "tlasim" / "native");
    fs::create_directories(folder, ignored);
    if (access(folder.c_str(), W_OK) == 0)
      return folder;
  }
  static const TemporaryFolder temporary;
  return temporary.path();
}

/// The numbers of the instructions, and of the values of their enumerations.
std::string instructionHeader() {
  std::string text = "#pragma once\nnamespace tlasim_host {\nconstexpr int\n";
  std::set<std::string_view> listed;
  for (const isa::OpcodeInfo &info : isa::instructionTable()) {
    text += fmt::format("op_{} = {},\n", info.mnemonic, static_cast<int>(info.opcode));
    for (const isa::OperandInfo &operand : info.operands)
      if (operand.values != nullptr && listed.insert(operand.values->name).second)
        for (size_t i = 0; i < operand.values->values.size(); ++i)
          text += fmt::format("{}_{} = {},\n", operand.values->name, operand.values->values[i], i);
  }
  return text + fmt::format("kOpcodes = {};\n}}\n", isa::instructionTable().size());
}

/// Writes out the headers that this build holds.
fs::path hostHeaders() {
  std::vector<isa::SourceFile> headers{
#include "host_abi.inc"
#include "host_headers.inc"
      {"tlasim/isa.h", instructionHeader()}};
  std::string all;
  for (const isa::SourceFile &header : headers)
    all += header.path + header.text;
  fs::path folder = nativeCache() / ("include-" + digestOf(all));
  for (const isa::SourceFile &header : headers) {
    fs::path path = folder / header.path;
    std::error_code missing;
    if (fs::file_size(path, missing) == header.text.size())
      continue;
    fs::create_directories(path.parent_path(), missing);
    writeFile(path, header.text);
  }
  return folder;
}

std::vector<std::string> findCompiler(bool forTileLibrary) {
  std::vector<std::string> command;
  const char *chosen = std::getenv("CXX");
  std::istringstream words(chosen != nullptr ? chosen : "");
  for (std::string word; words >> word;)
    command.push_back(word);
  std::vector<std::string> names{"c++", "g++", "clang++"};
  if (forTileLibrary) // it needs a newer one than many systems have by default
    names.insert(names.begin(), {"g++-15", "g++-14", "g++-13", "clang++-20", "clang++-19"});
  if (!command.empty())
    names = {command.front()};
  command.resize(std::max<size_t>(command.size(), 1));
  for (const std::string &name : names) {
    bool isPath = name.find('/') != std::string::npos;
    std::optional<fs::path> found = isPath ? fs::path(name) : findProgram(name);
    if (found && access(found->c_str(), X_OK) == 0) {
      command.front() = *found;
      return command;
    }
  }
  throw NoHostCompiler(fmt::format("simulating a kernel's C++ needs a C++ compiler, and there is "
                                   "no {}; install g++, or name one in CXX",
                                   fmt::join(names, " or ")));
}

std::string explainFailure(const ProgramRun &run, bool forTileLibrary) {
  std::string text = "the kernel's C++ does not build for the simulator:";
  std::istringstream lines(run.output.empty() ? "the compiler " + run.failure : run.output);
  std::string line;
  for (int count = 0; count < kMaxMessageLines && std::getline(lines, line); ++count)
    text += "\n" + line;
  auto mentions = [&](std::string_view word) { return run.output.find(word) != std::string::npos; };
  if (!forTileLibrary && (mentions("Tile") || mentions("TLOAD") || mentions("pto/")))
    return text + "\nnote: PTO tile kernels need the `include` folder of pto-isa in `include_dirs`";
  if (forTileLibrary)
    return text + "\nnote: pto-isa needs g++ 13 or clang 19 or later; CXX names the compiler";
  if (mentions("asc_") || mentions("AscendC"))
    return text + "\nnote: docs/hand-written.md lists the calls that the simulator covers";
  return text;
}

} // namespace

HostCompiler::HostCompiler(isa::Arch arch, isa::FunctionKind core,
                           const std::vector<std::string> &includeDirs, bool forTileLibrary)
    : command(findCompiler(forTileLibrary)), forTileLibrary(forTileLibrary) {
  // Without optimisation it builds several times faster, and the chip model takes the time anyway.
  command.insert(command.end(),
                 {forTileLibrary ? "-std=gnu++2b" : "-std=gnu++20", forTileLibrary ? "-O1" : "-O0",
                  "-fPIC", "-w", "-fpermissive", "-Wno-narrowing", "-fno-strict-aliasing",
                  "-fwrapv", "-ffp-contract=off", "-fvisibility=hidden", "-fstack-clash-protection",
                  "-fdiagnostics-color=never", "-pipe"});
  if (!forTileLibrary) // lines for a crash, in a form that an older addr2line reads from clang too
    command.insert(command.end(), {"-gdwarf-4", "-g1"});
  fs::path headers = hostHeaders();
  preprocessorFlags = {core == isa::FunctionKind::cube ? "-D__DAV_CUBE__" : "-D__DAV_VEC__", "-I",
                       headers};
  if (forTileLibrary)
    preprocessorFlags.insert(preprocessorFlags.end(),
                             {"-D__CPU_SIM", "-DPTO_CPU_MAX_THREADS=1",
                              fmt::format("-DTLASIM_ARCH={}", isa::archNumber(arch))});
  else
    preprocessorFlags.insert(
        preprocessorFlags.end(),
        {fmt::format("-D__NPU_ARCH__={}", isa::archNumber(arch)), "-I", headers / "fallback"});
  for (const std::string &folder : includeDirs)
    preprocessorFlags.insert(preprocessorFlags.end(), {"-I", fs::absolute(folder)});
}

std::string HostCompiler::describe() const {
  return fmt::format("{}\n{}\n", fmt::join(command, "\n"), fmt::join(preprocessorFlags, "\n"));
}

void HostCompiler::run(const std::vector<std::string> &arguments) const {
  std::vector<std::string> all = command;
  all.insert(all.end(), arguments.begin(), arguments.end());
  ProgramRun result = runProgram(all, kCompileLimit);
  if (!result.failure.empty())
    throw NativeBuildError(explainFailure(result, forTileLibrary));
}

std::string HostCompiler::preprocess(const std::string &source) const {
  TemporaryFolder folder;
  fs::path input = folder.path() / "kernel.cpp", output = folder.path() / "kernel.ii";
  constexpr std::string_view kOwnName = "\"<generated>\"";
  writeFile(input, fmt::format("#line 1 {}\n{}", kOwnName, source));
  std::vector<std::string> arguments = preprocessorFlags;
  arguments.insert(arguments.end(), {"-E", input, "-o", output});
  run(arguments);
  // The lines before that one hold the folder's name, which would spoil the cache.
  std::string text = readFile(output, kMaxPreprocessedBytes);
  return text.substr(text.rfind('#', text.find(kOwnName)));
}

fs::path HostCompiler::link(const std::string &text) const {
  std::error_code ignored;
  auto age = fs::last_write_time(command.front(), ignored).time_since_epoch().count();
  fs::path library =
      nativeCache() /
      (digestOf(fmt::format("{} {}\n{}", fmt::join(command, " "), age, text)) + ".so");
  if (fs::is_regular_file(library, ignored))
    return library;
  TemporaryFolder folder;
  fs::path input = folder.path() / "kernel.ii";
  writeFile(input, text);
  fs::path output = folder.path() / "kernel.so";
  run({"-shared", "-pthread", "-Wl,-z,defs", input, "-o", output});
  writeFile(library, readFile(output, kMaxPreprocessedBytes));
  return library;
}

std::pair<std::string, int> lineInLibrary(const fs::path &library, uintptr_t offset) {
  std::optional<fs::path> tool = findProgram("addr2line");
  if (!tool)
    return {};
  std::string answer =
      runProgram({*tool, "-e", library, fmt::format("{:#x}", offset)}, kCompileLimit).output;
  size_t colon = answer.rfind(':');
  if (colon == std::string::npos)
    return {};
  return {answer.substr(0, colon), static_cast<int>(std::strtol(&answer[colon + 1], nullptr, 10))};
}

} // namespace tlasim::runtime
