#include "isa/address.h"
#include "isa/chips.h"
#include "isa/command.h"
#include "isa/kernel.h"
#include "isa/limits.h"
#include "isa/number.h"
#include "isa/print_format.h"
#include "isa/type_rules.h"
#include "support/error.h"

#include <cctype>
#include <set>

namespace tlasim::isa {
namespace {

constexpr int64_t kMaxScalarRegisters = 1 << 20;
constexpr int64_t kMaxSimtRegisters = 1 << 27;
constexpr int64_t kMaxSpillSlots = 1 << 12;
constexpr int64_t kMaxPipeBufferBytes = 1 << 26;
constexpr int64_t kMaxAllocationEnd = 1 << 30;

template <class... Args>
void require(bool holds, fmt::format_string<Args...> format, Args &&...args) {
  if (!holds)
    throw InputError(format, std::forward<Args>(args)...);
}

bool within(int64_t value, int64_t end) { return value >= 0 && value < end; }

void checkLocation(const Kernel &kernel, LocationId location) {
  require(location == kNoLocation || within(location, std::ssize(kernel.locations)),
          "there is no location {}", location);
}

void checkArgument(const Argument &argument) {
  auto sampleBytes = std::ssize(argument.sampleData);
  if (!argument.isTensor) {
    require(argument.layout == Layout{} && argument.sampleLayout == Layout{} &&
                bitsOf(argument.type) >= 8 &&
                (sampleBytes == 0 || sampleBytes == bytesOf(argument.type)),
            "a scalar has no layout, and a sample of its own size");
    return;
  }
  require(hasConsistentRank(argument.layout), "shape, stride, origin and coord differ in rank");
  if (argument.sampleLayout.rank() > 0) {
    require(argument.sampleLayout.tag == argument.layout.tag, "the sample has another layout tag");
    spanBytes(argument.sampleLayout, argument.type);
  }
  for (int64_t extent : argument.sampleShape)
    require(extent >= 0, "the sample's shape is negative");
}

void checkNative(const Kernel &kernel, const NativeCode &native) {
  require(within(native.source, std::ssize(kernel.sources)), "native code names a missing source");
  if (native.symbol.empty()) {
    const Function *program = kernel.program(native.core);
    require(native.core <= FunctionKind::vector && program != nullptr && program->code.empty() &&
                kernel.nativeProgram(native.core) == &native,
            "a native program stands for one empty cube or vector function");
    return;
  }
  auto isWordy = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  require(std::ranges::all_of(native.symbol, isWordy) && std::isdigit(native.symbol[0]) == 0,
          "the native symbol '{}' is no C identifier", native.symbol);
  for (const std::string &parameter : native.parameters)
    require(parseEnum<DType>(parameter) || parseEnum<Memory>(parameter),
            "'{}' takes '{}', which is neither a type nor a memory", native.symbol, parameter);
}

/// A zero byte would end any message or path that the name goes into.
void checkNames(const Kernel &kernel) {
  auto check = [](std::string_view kind, const std::string &name) {
    require(name.find('\0') == std::string::npos, "the name of {} has a zero byte after '{}'", kind,
            name.c_str());
  };
  check("the kernel", kernel.name);
  for (const Argument &argument : kernel.arguments)
    check("an argument", argument.name);
  for (const Allocation &allocation : kernel.allocations)
    check("an allocation", allocation.name);
  for (const SyncName &sync : kernel.syncNames)
    check("a flag or mutex", sync.name);
  for (const Function &function : kernel.functions)
    check("a function", function.name);
  for (const SourceFile &source : kernel.sources)
    check("a source", source.path);
}

void checkTables(const Kernel &kernel) {
  checkNames(kernel);
  require(within(kernel.blockCount, kMaxBlocks + 1), "the block count is out of range");
  require(kernel.clusterDims.empty() || kernel.clusterDims.size() == 3,
          "a cluster has three extents");
  for (int64_t extent : kernel.clusterDims)
    require(extent >= 1 && extent <= kMaxBlocks, "a cluster's extent is out of range");
  require(std::ssize(kernel.arguments) <= Address::kMaxOwners &&
              std::ssize(kernel.allocations) <= Address::kMaxOwners,
          "more than {} arguments or allocations", Address::kMaxOwners);
  for (size_t i = 0; i < kernel.locations.size(); ++i) {
    const Location &location = kernel.locations[i];
    require(within(location.file, std::ssize(kernel.sources)) &&
                (location.caller == kNoLocation || within(location.caller, i)),
            "location {} names a missing source or caller", i);
  }
  std::set<std::string_view> names;
  bool afterPipeBuffer = false;
  for (const Argument &argument : kernel.arguments) {
    try {
      require(!argument.name.empty() && names.insert(argument.name).second,
              "the name is empty or repeated");
      checkArgument(argument);
      require(argument.bytesPerBlock == 0
                  ? !afterPipeBuffer
                  : argument.isTensor && within(argument.bytesPerBlock, kMaxPipeBufferBytes + 1),
              "pipe buffers are tensors of at most {} bytes a block, and come last",
              kMaxPipeBufferBytes);
      afterPipeBuffer = argument.bytesPerBlock != 0;
    } catch (const InputError &error) {
      throw InputError("argument '{}': {}", argument.name, error.what());
    }
  }
  for (const Allocation &allocation : kernel.allocations) {
    require(allocation.memory != Memory::gm && within(allocation.address, kMaxAllocationEnd) &&
                within(allocation.bytes, kMaxAllocationEnd) &&
                (!allocation.sizedAtLaunch || allocation.memory == Memory::ub),
            "allocation '{}' does not lie on chip", allocation.name);
    require(within(allocation.firstStep, int64_t{allocation.lastStep} + 1),
            "the lifetime of allocation '{}' ends before it starts", allocation.name);
    for (LocationId location : {allocation.location, allocation.firstUse, allocation.lastUse})
      checkLocation(kernel, location);
  }
  for (const SyncName &name : kernel.syncNames)
    checkLocation(kernel, name.location);
  for (const NativeCode &native : kernel.natives)
    checkNative(kernel, native);
  for (const Remark &remark : kernel.remarks)
    for (LocationId location : {remark.cause, remark.use})
      checkLocation(kernel, location);
}

class FunctionValidator {
public:
  FunctionValidator(const Kernel &kernel, const Function &function)
      : kernel(kernel), function(function) {}

  void run() {
    require(within(function.scalarRegisters, kMaxScalarRegisters) &&
                within(function.parameters, function.scalarRegisters + 1) &&
                within(function.spillSlots, kMaxSpillSlots),
            "function '{}' has too many registers, parameters or spill slots", function.name);
    if (function.kind <= FunctionKind::vector)
      require(kernel.program(function.kind) == &function && function.parameters == 0,
              "a kernel has one {} program, without parameters", nameOf(function.kind));
    for (const Instruction &instruction : function.code) {
      checkLocation(kernel, instruction.location);
      try {
        check(instruction);
      } catch (const InputError &error) {
        throw InputError("{}: {}: {}", place(instruction), infoOf(instruction.opcode).mnemonic,
                         error.what());
      }
    }
    require(open.empty(), "function '{}' lacks an `end`", function.name);
  }

private:
  std::string place(const Instruction &instruction) const {
    if (instruction.location == kNoLocation)
      return fmt::format("function '{}', instruction {}", function.name,
                         &instruction - function.code.data());
    const Location &location = kernel.locations[instruction.location];
    return fmt::format("{}:{}", kernel.sources[location.file].path, location.line);
  }

  void check(const Instruction &instruction) {
    const OpcodeInfo &info = infoOf(instruction.opcode);
    size_t count = instruction.operands.size();
    require(info.allowedIn(function.kind), "not allowed in a {} function", nameOf(function.kind));
    require(info.existsOn(kernel.arch), "the {} has no such instruction", chipName(kernel.arch));
    require(count == info.requiredOperands() ||
                (info.isVariadic() && count >= info.operands.size()),
            "expected {} operands, got {}", info.requiredOperands(), count);
    Command command{instruction.opcode};
    for (size_t i = 0; i < count; ++i) {
      const Operand &operand = instruction.operands[i];
      require(isValid(info, info.operand(i), operand), "operand '{}' cannot be {}{}",
              info.operand(i).name, operand.isRegister ? "register " : "", operand.value);
      if (i < info.requiredOperands())
        command.operands[i] = operand.value;
    }
    if (info.unit == Unit::CONTROL)
      checkNesting(instruction.opcode);
    else if (info.unit == Unit::SYNC)
      checkSync(command);
    else
      checkFixedOperands(command, count - info.requiredOperands());
  }

  int64_t sizeOf(Table table) const {
    return std::array{std::ssize(kernel.allocations), std::ssize(kernel.arguments),
                      std::ssize(kernel.functions),
                      std::ssize(kernel.texts)}[static_cast<int>(table)];
  }

  bool isValid(const OpcodeInfo &instruction, const OperandInfo &info, Operand operand) const {
    if (operand.isRegister) {
      std::array<int64_t, 3> sizes{function.scalarRegisters, kVectorRegisters, kMaskRegisters};
      return !info.isFixed() && within(operand.value, sizes[static_cast<int>(info.registerFile())]);
    }
    switch (info.kind) {
    case OperandKind::MaskOrAll:
      return operand.value == kAllLanes;
    case OperandKind::Reference:
      return within(operand.value, sizeOf(info.table));
    case OperandKind::Enum:
      if (!within(operand.value, std::ssize(info.values->values)))
        return false;
      if (info.values == &enumInfo(DType{}))
        require(hasType(kernel.arch, static_cast<DType>(operand.value)), "the {} has no {}",
                chipName(kernel.arch), info.values->values[operand.value]);
      if (info.name == "type")
        require(supportsType(instruction.opcode, static_cast<DType>(operand.value)),
                "does not take {}", info.values->values[operand.value]);
      return true;
    default:
      return info.kind == OperandKind::Scalar || info.kind == OperandKind::Rest ||
             info.kind == OperandKind::Constant;
    }
  }

  void checkNesting(Opcode opcode) {
    if (opcode == Opcode::While) {
      require(!open.empty() && open.back() == Opcode::Loop, "must stand directly in a `loop`");
    } else if (opcode == Opcode::Else) {
      require(!open.empty() && open.back() == Opcode::If, "has no `if`");
      open.back() = opcode;
    } else if (opcode == Opcode::End) {
      require(!open.empty(), "has nothing to close");
      open.pop_back();
    } else {
      require(open.size() < kMaxNesting, "is nested more than {} deep", kMaxNesting);
      open.push_back(opcode);
    }
  }

  void checkPipe(Pipe pipe) const {
    require(pipe != Pipe::ALL && hasPipe(function.kind, pipe), "a {} core has no pipe {}",
            nameOf(function.kind), nameOf(pipe));
  }

  void checkSync(const Command &command) const {
    if (command.opcode == Opcode::PipeBarrier) {
      require(command.pipe() != Pipe::S, "the scalar unit needs no barrier");
      if (command.pipe() == Pipe::ALL)
        return;
    }
    checkPipe(command.pipe());
    if (command.opcode == Opcode::SetFlag || command.opcode == Opcode::WaitFlag) {
      auto flag = command.as<op::SetFlag>();
      checkPipe(flag.to);
      require(flag.pipe != flag.to, "a flag joins two different pipes");
    } else if (command.opcode == Opcode::CrossSet || command.opcode == Opcode::CrossWait) {
      require(isCrossFlagMode(command.as<op::CrossSet>().mode), "the mode must be 0, 1, 2 or 4");
      require(hasCrossFlagMode(kernel.arch, command.as<op::CrossSet>().mode),
              "the {} has no mode 4", chipName(kernel.arch));
    }
  }

  void checkCall(int64_t callee, FunctionKind kind, size_t arguments) const {
    const Function &target = kernel.functions[callee];
    require(target.kind == kind && static_cast<size_t>(target.parameters) == arguments,
            "'{}' is not a {} function of {} parameters", target.name, nameOf(kind), arguments);
  }

  void checkArgumentRead(const op::Arg &read) const {
    const Layout &layout = kernel.arguments[read.argument].layout;
    size_t size = read.field == ArgumentField::value    ? 1
                  : read.field == ArgumentField::origin ? layout.rank()
                                                        : layout.shape.size();
    require(within(read.index, size), "the argument has no {} {}", nameOf(read.field), read.index);
  }

  static void checkScalarMemory(Memory memory, FunctionKind kind) {
    require(memory == Memory::gm || (memory == Memory::ub && kind != FunctionKind::cube),
            "a {} function cannot reach {}", nameOf(kind), nameOf(memory));
  }

  static void checkAtomic(Atomic atomic, DType type) {
    require(atomic == Atomic::none || supportsAtomicAdd(type), "cannot add {}", nameOf(type));
  }

  void checkFixpipe(const Command &command) const {
    auto copy = command.as<op::CopyL0CToGm>();
    require(fixpipeConverts(copy.to, copy.from, copy.quant != Quant::none),
            "cannot convert {} to {} this way", nameOf(copy.from), nameOf(copy.to));
    require(hasFixpipeFormat(kernel.arch, copy.format) &&
                (copy.quant == Quant::none || hasQuantisation(kernel.arch, copy.to, copy.from)),
            "the {} lacks this format or quantisation", chipName(kernel.arch));
    require(copy.format != FixpipeFormat::nz || drainsAsFractals(kernel.arch, copy.to),
            "the {} writes no fractals of {}", chipName(kernel.arch), nameOf(copy.to));
    require(command.opcode != Opcode::CopyL0CToL1 || drainsToL1(kernel.arch, copy.to),
            "the {} writes no {} to l1", chipName(kernel.arch), nameOf(copy.to));
    require(isUnitFlag(copy.unitFlag), "the unit flag must be 0, 2 or 3");
    if (command.opcode == Opcode::CopyL0CToGm)
      checkAtomic(copy.atomic, copy.to);
  }

  void checkFixedOperands(const Command &command, size_t rest) const {
    switch (command.opcode) {
    case Opcode::Arg:
      return checkArgumentRead(command.as<op::Arg>());
    case Opcode::ThreadIdx:
      return require(within(command.as<op::ThreadIdx>().axis, 3), "the axis must be 0, 1 or 2");
    case Opcode::Load:
      return checkScalarMemory(command.as<op::Load>().memory, function.kind);
    case Opcode::Store:
      return checkScalarMemory(command.as<op::Store>().memory, function.kind);
    case Opcode::Print:
      return require(parsePrintFormat(kernel.texts[command.operands[0]]).types.size() == rest,
                     "the format has not {} fields", rest);
    case Opcode::CallExtern: {
      const NativeCode *callee = kernel.nativeFunction(kernel.texts[command.operands[0]]);
      return require(callee == nullptr || callee->parameters.size() == rest,
                     "the function has not {} parameters", rest);
    }
    case Opcode::PrintTensor: {
      auto print = command.as<op::PrintTensor>();
      require(print.rank == 1 || print.rank == 2, "the rank must be 1 or 2");
      if (function.kind != FunctionKind::cube ||
          (print.memory != Memory::l1 && print.memory != Memory::l0c))
        checkScalarMemory(print.memory, function.kind);
      return;
    }
    case Opcode::CopyUbToGm:
      return checkAtomic(command.as<op::CopyUbToGm>().atomic, command.as<op::CopyUbToGm>().type);
    case Opcode::CopyL0CToGm:
    case Opcode::CopyL0CToL1:
    case Opcode::CopyL0CToUb:
      return checkFixpipe(command);
    case Opcode::Mmad:
    case Opcode::MmadMx: {
      auto mmad = command.as<op::Mmad>();
      require((mmad.aLayout == LeftLayout::zN) == (kernel.arch == Arch::dav3510),
              "the {} does not read L0A as {}", chipName(kernel.arch), nameOf(mmad.aLayout));
      return require(accumulatorType(command.opcode, mmad.aType, mmad.bType).has_value(),
                     "cannot multiply {} by {}", nameOf(mmad.aType), nameOf(mmad.bType));
    }
    case Opcode::CallSimd:
      return checkCall(command.operands[0], FunctionKind::simd, rest);
    case Opcode::CallSimt: {
      auto call = command.as<op::CallSimt>();
      require(isThreadBlock({call.x, call.y, call.z}), "takes 1 to {} threads", kMaxSimtThreads);
      require(call.x * call.y * call.z * kernel.functions[call.function].scalarRegisters <=
                  kMaxSimtRegisters,
              "its threads have more than {} registers together", kMaxSimtRegisters);
      return checkCall(call.function, FunctionKind::simt, rest);
    }
    case Opcode::VCast: {
      auto cast = command.as<op::VCast>();
      require(isNativeCast(cast.to, cast.from), "cannot convert {} to {} in one step",
              nameOf(cast.from), nameOf(cast.to));
      return require(within(cast.slot, castSlots(cast.to, cast.from)), "has no slot {}", cast.slot);
    }
    case Opcode::UbCast: {
      auto cast = command.as<op::UbCast>();
      return require(isUbCast(cast.type, cast.from), "cannot convert {} to {} in one step",
                     nameOf(cast.from), nameOf(cast.type));
    }
    case Opcode::UbCmp:
    case Opcode::UbCmpS: {
      Comparison test = command.opcode == Opcode::UbCmp ? command.as<op::UbCmp>().test
                                                        : command.as<op::UbCmpS>().test;
      return require(isFloat(command.as<op::UbCmp>().type) || test == Comparison::eq,
                     "tests integers only for `eq`");
    }
    case Opcode::VLoad:
      return require(command.as<op::VLoad>().dist != LoadDist::unpack ||
                         bitsOf(command.as<op::VLoad>().type) <= 32,
                     "cannot unpack 64-bit elements");
    case Opcode::MemBar:
      return require(
          isMemoryBarrier(command.as<op::MemBar>().earlier, command.as<op::MemBar>().later),
          "the chip has no such barrier");
    case Opcode::VSpill:
    case Opcode::PSpill:
      return require(within(command.as<op::VSpill>().slot, function.spillSlots), "no such slot");
    case Opcode::VReload:
    case Opcode::PReload:
      return require(within(command.as<op::VReload>().slot, function.spillSlots), "no such slot");
    default:
      return;
    }
  }

  const Kernel &kernel;
  const Function &function;
  std::vector<Opcode> open;
};

} // namespace

void validate(const Kernel &kernel) {
  checkTables(kernel);
  require(kernel.program(FunctionKind::cube) || kernel.program(FunctionKind::vector),
          "the kernel has neither a cube nor a vector program");
  for (const Function &function : kernel.functions)
    FunctionValidator(kernel, function).run();
}

} // namespace tlasim::isa
