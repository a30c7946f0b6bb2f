#include "hardware/built_kernel.h"

#include "isa/chips.h"
#include "support/file.h"
#include "support/process.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

namespace tlasim::runtime {
namespace {

constexpr const char *kLauncherName = "tlasim_launch";
constexpr std::chrono::seconds kBuildLimit{900};
constexpr size_t kShownOutputBytes = 8000;

/// Below the 910B's mailbox, bisheng keeps these for class APIs that generated code never calls.
constexpr int64_t kScratchOf910B = 8192;

int64_t ubCapacity(isa::Arch arch) { return models::defaultChip(arch).capacity(isa::Memory::ub); }

/// Hand-written code may call what needs the scratch space, so it keeps that if it can.
bool needsScratchOf910B(const isa::Kernel &kernel, int64_t ubBytes) {
  return kernel.natives.empty() ||
         std::ranges::any_of(kernel.allocations, &isa::Allocation::sizedAtLaunch) ||
         ubBytes > ubCapacity(kernel.arch) - kScratchOf910B - isa::kMailboxOf910B;
}

/// A kernel.bin does not say which reserves of UB it was compiled without, but its size shows it.
void addReserveFlags(const isa::Kernel &kernel, int64_t ubBytes,
                     std::vector<std::string> &command) {
  constexpr const char *kWithoutApiReserve = "--cce-disable-asc-reserved-ubuf";
  if (kernel.arch == isa::Arch::dav2201) {
    if (needsScratchOf910B(kernel, ubBytes))
      command.emplace_back(kWithoutApiReserve);
    return;
  }
  const models::Chip &chip = models::defaultChip(kernel.arch);
  int64_t excess = ubBytes + chip.ubRuntimeReserve + chip.ubStackReserve - ubCapacity(kernel.arch);
  if (excess > chip.ubRuntimeReserve) {
    command.emplace_back("--cce-disable-vf-stack-reserved-ubuf");
    excess -= chip.ubStackReserve;
  }
  if (excess > 0)
    command.emplace_back(kWithoutApiReserve);
}

uint64_t valueOf(const isa::EntryParameter &parameter, const LaunchArgument &argument) {
  switch (parameter.field) {
  case isa::ArgumentField::shape:
    return argument.layout.shape[parameter.index];
  case isa::ArgumentField::stride:
    return argument.layout.stride[parameter.index];
  case isa::ArgumentField::origin:
    return argument.layout.origin[parameter.index];
  default:
    if (!argument.isTensor)
      return argument.scalar;
    return argument.data.empty() ? 0 : reinterpret_cast<uintptr_t>(argument.data.data());
  }
}

} // namespace

std::optional<std::filesystem::path> findBisheng() {
  std::vector<std::string> folders;
  if (const char *home = std::getenv("ASCEND_HOME_PATH"))
    for (const char *folder : {"bin", "compiler/ccec_compiler/bin", "tools/bisheng_compiler/bin"})
      folders.push_back(fmt::format("{}/{}", home, folder));
  return findProgram("bisheng", folders);
}

std::string boardSource(const isa::Kernel &kernel) {
  isa::AscendCEntry entry = isa::ascendCEntry(kernel);
  std::vector<std::string> values;
  values.reserve(entry.parameters.size());
  for (const isa::EntryParameter &parameter : entry.parameters)
    values.push_back(fmt::format("\n      ({})values[{}]",
                                 parameter.isPointer() ? "uint8_t *" : parameter.type,
                                 values.size()));
  return fmt::format(
      "{}\n#line 1 \"<launcher>\"\n"
      "extern \"C\" __attribute__((visibility(\"default\"))) void {}(\n"
      "    uint32_t blocks, uint32_t ub_bytes, void *stream, const uint64_t *values) "
      "{{\n  {}<<<blocks, ub_bytes, stream>>>({});\n}}\n",
      isa::emitAscendC(kernel), kLauncherName, entry.name, fmt::join(values, ","));
}

BuiltKernel::BuiltKernel(const std::filesystem::path &bisheng, const isa::Kernel &kernel,
                         const std::string &source)
    : entry(isa::ascendCEntry(kernel)), arch(kernel.arch) {
  for (const isa::Allocation &allocation : kernel.allocations)
    if (allocation.sizedAtLaunch)
      dynamicUbStart = allocation.address;

  TemporaryFolder folder;
  std::string input = folder.path() / "kernel.asc", output = folder.path() / "libkernel.so";
  writeFile(input, source);
  std::vector<std::string> command{bisheng, "-shared", "-fPIC", input, "-o", output};
  command.push_back(fmt::format("--npu-arch=dav-{}", isa::archNumber(kernel.arch)));
  // The board must run our synchronisation, and no other.
  command.emplace_back("--cce-auto-sync=off");
  addReserveFlags(kernel, entry.ubBytes, command);
  for (const std::string &headers : entry.includeDirs)
    command.push_back("-I" + std::filesystem::absolute(headers).string());
  ProgramRun run = runProgram(command, kBuildLimit);
  if (!run.failure.empty())
    throw Error(ExitStatus::KernelAtFault,
                fmt::format("bisheng {} on kernel '{}'; tla-objdump --ascendc shows its source\n{}",
                            run.failure, kernel.name, run.output.substr(0, kShownOutputBytes)));

  library.reset(dlopen(output.c_str(), RTLD_NOW | RTLD_LOCAL));
  if (library)
    launcher = reinterpret_cast<decltype(launcher)>(dlsym(library.get(), kLauncherName));
  if (launcher == nullptr)
    throw DeviceError("what bisheng built of kernel '{}' cannot be loaded: {}", kernel.name,
                      dlerror());
}

void BuiltKernel::Unload::operator()(void *handle) const { dlclose(handle); }

void BuiltKernel::launch(const Launch &launch, const EntryAddresses &addresses,
                         acl::Stream stream) const {
  std::vector<uint64_t> values;
  values.reserve(entry.parameters.size());
  for (const isa::EntryParameter &parameter : entry.parameters)
    if (parameter.argument == isa::EntryParameter::kWorkspace)
      values.push_back(reinterpret_cast<uintptr_t>(addresses.workspace));
    else if (parameter.argument == isa::EntryParameter::kSyncAddress)
      values.push_back(reinterpret_cast<uintptr_t>(addresses.syncBase));
    else
      values.push_back(valueOf(parameter, launch.arguments[parameter.argument]));
  int64_t ubBytes =
      std::max(entry.ubBytes, dynamicUbStart ? *dynamicUbStart + launch.dynamicUbBytes : 0);
  if (arch == isa::Arch::dav2201)
    ubBytes = std::min(ubBytes, ubCapacity(arch) - isa::kMailboxOf910B);
  launcher(static_cast<uint32_t>(launch.blockCount), static_cast<uint32_t>(ubBytes), stream,
           values.data());
}

} // namespace tlasim::runtime
