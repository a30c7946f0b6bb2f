// The entry's parameters, and their way into a hand-written program.

#include "ascendc/entry.h"

#include "ascendc/spelling.h"
#include "support/error.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

namespace tlasim::isa {
namespace ascendc {
namespace {

constexpr int kMaxPyptoTensors = 32, kMaxPyptoScalars = 16;
constexpr size_t kMaxPyptoRank = 5;
/// A core's workspace has the slots, then the two contexts, then a record for each tensor.
constexpr int64_t kBlockContextAt = 448, kSubBlockContextAt = 480, kRecordsAt = 512;
constexpr int64_t kRecordBytes = 128;

const std::vector<int64_t> &numbersOf(const Argument &argument, ArgumentField field) {
  return field == ArgumentField::shape    ? argument.layout.shape
         : field == ArgumentField::stride ? argument.layout.stride
                                          : argument.layout.origin;
}

std::string parameterName(const Kernel &kernel, int64_t argument, ArgumentField field,
                          int64_t index) {
  std::string name = fmt::format("{}_{}", identifier(kernel.arguments[argument].name), argument);
  return field == ArgumentField::value ? name : fmt::format("{}_{}{}", name, nameOf(field), index);
}

int64_t workspaceOfCore(const Kernel &kernel) {
  return kRecordsAt +
         kRecordBytes * std::ranges::count(kernel.arguments, true, &Argument::isTensor);
}

/// PyPTO's number of the type. One that it lacks passes as bytes.
int64_t pyptoType(DType type) {
  using enum DType;
  constexpr std::array kTypes{f32, f16, i32, i16, i8,       u8,     bf16,  i64,
                              u64, u16, u32, i1,  f8e4m3fn, f8e8m0, f4e2m1};
  const auto *found = std::ranges::find(kTypes, type);
  return found == kTypes.end() ? pyptoType(u8) : found - kTypes.begin();
}

std::string describeTensor(const Kernel &kernel, int64_t number, int64_t slot) {
  const Argument &tensor = kernel.arguments[number];
  const Layout &layout = tensor.layout;
  if (layout.shape.size() > kMaxPyptoRank)
    throw InputError("'{}' has {} axes, but a hand-written kernel's tensors have at most {}",
                     tensor.name, layout.shape.size(), kMaxPyptoRank);
  std::vector<std::string> shape, stride;
  std::string offset = "0";
  for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
    auto index = static_cast<int64_t>(axis);
    shape.push_back(argumentValue(kernel, number, ArgumentField::shape, index));
    stride.push_back(argumentValue(kernel, number, ArgumentField::stride, index));
    if (isLinear(layout.tag) && layout.coord[axis] != 0)
      offset += fmt::format(" + {}LL * {}", layout.coord[axis], stride.back());
  }
  return fmt::format(
      "  {{ const int64_t shape[] = {{{}}}, stride[] = {{{}}};\n"
      "    args[{}] = tla_describe(own + {}, {}, {}, {}, {}, shape, stride, {}); }}\n",
      fmt::join(shape, ", "), fmt::join(stride, ", "), slot, kRecordsAt + slot * kRecordBytes,
      parameterName(kernel, number, ArgumentField::value, 0), pyptoType(tensor.type),
      bitsOf(tensor.type), shape.size(), offset);
}

/// Of C++, only its text can tell.
bool mentions(const Kernel &kernel, std::initializer_list<std::string_view> calls) {
  return !kernel.natives.empty() &&
         std::ranges::any_of(kernel.sources, [&](const SourceFile &file) {
           return std::ranges::any_of(calls, [&](std::string_view call) {
             return file.text.find(call) != std::string::npos;
           });
         });
}

/// In that mode, or in any.
bool setsCrossFlag(const Kernel &kernel, std::optional<int64_t> mode = {}) {
  return std::ranges::any_of(kernel.functions, [&](const Function &function) {
    return std::ranges::any_of(function.code, [&](const Instruction &set) {
      return set.opcode == Opcode::CrossSet && (!mode || set.operands[1].value == *mode);
    });
  });
}

bool mayMeetOtherCores(const Kernel &kernel) {
  return isMixed(kernel) || setsCrossFlag(kernel) ||
         mentions(kernel, {"_arrive", "ffts_cross_core_sync", "CrossCoreSetFlag", "SyncAll"});
}

bool needsSyncAddress(const Kernel &kernel) {
  return kernel.arch == Arch::dav2201 && mayMeetOtherCores(kernel);
}

} // namespace

std::string entryQualifiers(const Kernel &kernel) {
  bool isCube = kernel.program(FunctionKind::cube) != nullptr;
  // The chip delivers cross-core flags only to kernels that are declared mixed.
  std::string_view kind = isMixed(kernel)             ? "__mix__(1, 2)"
                          : mayMeetOtherCores(kernel) ? (isCube ? "__mix__(1, 0)" : "__mix__(0, 1)")
                                                      : (isCube ? "__cube__" : "__vector__");
  // Blocks that wait for each other must start together, even while other streams hold cores.
  bool startsTogether = kernel.clusterBlocks() > 1 || setsCrossFlag(kernel, 0) ||
                        mentions(kernel, {"asc_sync_inter_arrive", "SyncAll"});
  return fmt::format("{}__global__ {}", startsTogether ? "__schedmode__(1) " : "", kind);
}

std::string entryPrologue(const Kernel &kernel) {
  return needsSyncAddress(kernel) ? "  asc_set_ffts_base_addr(sync_address);\n" : "";
}

bool isMixed(const Kernel &kernel) {
  return kernel.program(FunctionKind::cube) != nullptr &&
         kernel.program(FunctionKind::vector) != nullptr;
}

std::string argumentValue(const Kernel &kernel, int64_t argument, ArgumentField field,
                          int64_t index) {
  if (field == ArgumentField::value)
    return "(uint64_t)" + parameterName(kernel, argument, field, index);
  int64_t number = numbersOf(kernel.arguments[argument], field)[index];
  return number == kDynamic ? parameterName(kernel, argument, field, index)
                            : std::to_string(number);
}

std::string callOfNativeProgram(const Kernel &kernel, const NativeCode &program) {
  int64_t tensors = std::ranges::count(kernel.arguments, true, &Argument::isTensor);
  if (tensors > kMaxPyptoTensors || std::ssize(kernel.arguments) - tensors > kMaxPyptoScalars)
    throw InputError("a hand-written kernel takes at most {} tensors and {} scalars",
                     kMaxPyptoTensors, kMaxPyptoScalars);
  bool isOneOfPair = isMixed(kernel) && program.core == FunctionKind::vector;
  std::string text =
      fmt::format("  const int32_t block = asc_get_block_idx(), sub_block = {};\n{}"
                  "  __gm__ uint8_t *own = workspace + (uint64_t)({}) * {};\n"
                  "  __gm__ int64_t *args = (__gm__ int64_t *)own;\n",
                  isOneOfPair ? "asc_get_sub_block_id()" : "0",
                  program.firstSubBlockOnly ? "  if (sub_block != 0)\n    return;\n" : "",
                  !isMixed(kernel) ? "block"
                  : isOneOfPair    ? "3 * block + 1 + sub_block"
                                   : "3 * block",
                  workspaceOfCore(kernel));
  int64_t nextTensor = 0, nextScalar = tensors;
  for (int64_t i = 0; i < std::ssize(kernel.arguments); ++i)
    text += kernel.arguments[i].isTensor
                ? describeTensor(kernel, i, nextTensor++)
                : fmt::format("  args[{}] = {};\n", nextScalar++,
                              argumentValue(kernel, i, ArgumentField::value, 0));
  return text + fmt::format("  args[48] = (int64_t)(own + {0});\n"
                            "  args[49] = (int64_t)(own + {1});\n"
                            "  ((__gm__ int32_t *)(own + {0}))[0] = block;\n"
                            "  ((__gm__ int32_t *)(own + {0}))[1] = asc_get_block_num();\n"
                            "  ((__gm__ int32_t *)(own + {1}))[0] = sub_block;\n"
                            "  kernel_entry(args);\n"
                            "  asc_sync_pipe(PIPE_ALL);\n",
                            kBlockContextAt, kSubBlockContextAt);
}

} // namespace ascendc

AscendCEntry ascendCEntry(const Kernel &kernel) {
  using namespace ascendc;
  using enum ArgumentField;
  const std::string pointer = "__gm__ uint8_t *";
  AscendCEntry entry{identifier(kernel.name) + "_global"};
  for (int32_t i = 0; i < std::ssize(kernel.arguments); ++i) {
    const Argument &argument = kernel.arguments[i];
    entry.parameters.push_back(
        {argument.isTensor
             ? pointer
             : std::string(typeName(integerOf(argument.type, isSigned(argument.type)))),
         parameterName(kernel, i, value, 0), i});
    for (ArgumentField field : {shape, stride, origin})
      for (int32_t index = 0; index < std::ssize(numbersOf(argument, field)); ++index)
        if (numbersOf(argument, field)[index] == kDynamic)
          entry.parameters.push_back(
              {"int64_t", parameterName(kernel, i, field, index), i, field, index});
  }
  for (const Allocation &allocation : kernel.allocations)
    if (allocation.memory == Memory::ub)
      entry.ubBytes = std::max(entry.ubBytes, allocation.address + allocation.bytes);
  for (const NativeCode &native : kernel.natives) {
    if (native.symbol.empty())
      entry.workspaceBytesPerBlock = workspaceOfCore(kernel) * (isMixed(kernel) ? 3 : 1);
    for (const std::string &folder : native.includeDirs)
      if (std::ranges::count(entry.includeDirs, folder) == 0)
        entry.includeDirs.push_back(folder);
  }
  if (entry.workspaceBytesPerBlock > 0)
    entry.parameters.push_back({pointer, "workspace", EntryParameter::kWorkspace});
  if (needsSyncAddress(kernel))
    entry.parameters.push_back({"uint64_t", "sync_address", EntryParameter::kSyncAddress});
  return entry;
}

} // namespace tlasim::isa
