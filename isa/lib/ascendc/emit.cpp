// Lays out the source: its functions, their variables and their lines.

#include "ascendc/entry.h"
#include "ascendc/expand.h"
#include "ascendc/helpers.h"
#include "ascendc/spelling.h"
#include "isa/native_sources.h"
#include "isa/scalar.h"
#include "support/error.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

namespace tlasim::isa {
namespace ascendc {
namespace {

constexpr std::string_view kScalarAccess =
    R"(// The simulator's own headers turn these into instructions.
#ifndef TLA_LOAD
#define TLA_LOAD(pointer) (*(pointer))
#define TLA_STORE(pointer, value) (*(pointer) = (value))
#endif

)";

constexpr std::string_view kPrefetch =
    R"(// The asc_* API cannot reach the DMA engine that prefetches, so this asks the scalar unit's cache
// for each sector, which comes through L2. A prelude may define both macros in its place.
#ifndef TLA_PREFETCH
__aicore__ inline uint64_t tla_prefetch(__gm__ uint8_t *src, int64_t rows, int64_t bytes, int64_t stride) {
  for (int64_t row = 0; row < rows && bytes > 0; ++row) {
    const uint64_t start = (uint64_t)src + row * stride;
    for (uint64_t sector = start / 128 * 128; sector < start + bytes; sector += 128)
      asc_datacache_preload((__gm__ uint64_t *)sector, 0);
  }
  return 0;
}
#define TLA_PREFETCH(src, rows, bytes, stride) tla_prefetch(src, rows, bytes, stride)
#define TLA_PREFETCH_WAIT(event) ((void)(event))
#endif

)";

/// Keeps inf and NaN, and lets each cast's own flag decide on saturation.
constexpr std::string_view kPrologue =
    "  asc_set_ctrl((asc_get_ctrl() | 1ULL << 48) & ~(1ULL << 60));\n";

/// The same as far as the 910B has it, and masks of one bit for each lane.
constexpr std::string_view kPrologueOf910B =
    "  asc_set_ctrl((asc_get_ctrl() | 1ULL << 48) & ~(1ULL << 59));\n"
    "#if defined(__DAV_VEC__)\n  asc_set_mask_norm();\n#endif\n";

std::string declaration(std::string_view type, const std::vector<std::string> &names) {
  constexpr size_t kWidth = 90;
  std::string text, line;
  for (const std::string &name : names) {
    line += (line.empty() ? fmt::format("  {} ", type) : ", ") + name;
    if (line.size() > kWidth || &name == &names.back())
      text += std::exchange(line, {}) + ";\n";
  }
  return text;
}

std::string lineDirective(const Kernel &kernel, LocationId id) {
  if (id == kNoLocation)
    return "";
  const Location &location = kernel.locations[id];
  return fmt::format("#line {} {}\n", std::max(location.line, 1),
                     quoteForC(kernel.sources[location.file].path));
}

/// The declarations and statements of one function.
class BodyWriter {
public:
  BodyWriter(const Kernel &kernel, const Function &function)
      : kernel(kernel), function(function),
        countsLanes(std::ranges::any_of(function.code, [](const Instruction &instruction) {
          return instruction.opcode == Opcode::VStore && instruction.operands[4].isRegister &&
                 instruction.operands[1].value == static_cast<int64_t>(StoreDist::unaligned);
        })) {}

  std::string write() {
    for (const Instruction &instruction : function.code) {
      try {
        add(instruction);
      } catch (const InputError &error) {
        if (instruction.location == kNoLocation)
          throw;
        const Location &location = kernel.locations[instruction.location];
        throw InputError("{}:{}: {}", kernel.sources[location.file].path, location.line,
                         error.what());
      }
    }
    return declarations() + text;
  }

private:
  void add(const Instruction &instruction) {
    Opcode opcode = instruction.opcode;
    const OpcodeInfo &info = infoOf(opcode);
    std::string line = opcode == Opcode::End ? closers.back() : statement(instruction);
    if (opcode == Opcode::End || opcode == Opcode::Else)
      closers.pop_back();
    std::string indent(2 * std::min<size_t>(closers.size() + 1, 32), ' ');
    if (opcode != Opcode::End && opcode != Opcode::Else)
      locate(instruction.location, indent, info.unit != Unit::PURE);
    if (info.unit == Unit::CONTROL && opcode != Opcode::End && opcode != Opcode::While)
      closers.emplace_back(line.starts_with('{') ? "} }" : "}");
    for (size_t i = 0; i < instruction.operands.size(); ++i) {
      const Operand &operand = instruction.operands[i];
      if (operand.isRegister)
        used[static_cast<size_t>(info.operand(i).registerFile())].insert(operand.value);
      if (countsLanes && info.operand(i).kind == OperandKind::MaskDef)
        line += fmt::format(" p{}_lanes = {};", operand.value,
                            expand(kernel, function, instruction, types, "@lanes"));
    }
    text += indent + line + remark(instruction) + '\n';
  }

  /// Arithmetic that follows on the same source line needs no directive of its own.
  void locate(LocationId id, const std::string &indent, bool mustBeExact) {
    if (id == kNoLocation)
      return;
    const Location &location = kernel.locations[id];
    bool sameFile = shown != nullptr && shown->file == location.file;
    bool sameLine = sameFile && shown->line == location.line;
    if (!sameLine && !kernel.sourceLine(id).empty())
      text += fmt::format("{}// {}\n", indent, commentText(kernel.sourceLine(id)));
    if (!sameLine || mustBeExact)
      text += sameFile ? fmt::format("#line {}\n", std::max(location.line, 1))
                       : lineDirective(kernel, id);
    shown = &location;
  }

  std::string statement(const Instruction &instruction) {
    const std::vector<Operand> &operands = instruction.operands;
    auto assign = [&](const std::string &value) {
      return fmt::format("r{} = {};", operands[0].value, value);
    };
    if (instruction.opcode == Opcode::Arg)
      return assign(argumentValue(kernel, operands[1].value,
                                  static_cast<ArgumentField>(operands[2].value),
                                  operands[3].value));
    if (instruction.opcode == Opcode::Addr)
      return assign(fmt::format("{:#x}", kernel.allocations[operands[1].value].address));
    if (instruction.opcode == Opcode::SubBlockIdx &&
        (!isMixed(kernel) || function.kind == FunctionKind::cube))
      return assign("0");
    // C would compute with literals in their own, narrower types.
    if (isArithmetic(instruction.opcode) &&
        std::none_of(operands.begin() + 1, operands.end(), std::mem_fn(&Operand::isRegister))) {
      std::array<int64_t, Command::kMaxOperands> inputs{};
      std::transform(operands.begin() + 1, operands.end(), inputs.begin(),
                     std::mem_fn(&Operand::value));
      if (std::optional<int64_t> result = evaluate(instruction.opcode, inputs.data()))
        return assign(literal(*result));
    }
    return expand(kernel, function, instruction, types);
  }

  /// The user's name for an allocation, a flag or a mutex.
  std::string remark(const Instruction &instruction) const {
    using enum Opcode;
    const std::vector<Operand> &operands = instruction.operands;
    Opcode opcode = instruction.opcode;
    if (opcode == Addr) {
      const Allocation &allocation = kernel.allocations[operands[1].value];
      return fmt::format(" // {} in {}", commentText(allocation.name), nameOf(allocation.memory));
    }
    if (infoOf(opcode).unit != Unit::SYNC || opcode == PipeBarrier || operands.back().isRegister)
      return "";
    auto pipe = [&](bool second) { return static_cast<Pipe>(operands[second ? 1 : 0].value); };
    SyncKind kind = opcode == SetFlag || opcode == WaitFlag ? SyncKind::flag
                    : opcode == Lock || opcode == Unlock    ? SyncKind::mutex
                                                            : SyncKind::cross_flag;
    const SyncName *name = kernel.findSyncName(kind, operands.back().value,
                                               pipe(opcode == WaitFlag), pipe(opcode != WaitFlag));
    return name == nullptr ? "" : " // " + commentText(name->name);
  }

  std::string declarations() const {
    std::vector<std::string> scalars, masks, laneCounts;
    std::map<std::string_view, std::vector<std::string>> vectors;
    for (int64_t number : used[static_cast<size_t>(RegisterFile::Scalar)])
      if (number >= function.parameters)
        scalars.push_back(fmt::format("r{} = 0", number));
    for (auto [number, type] : types)
      vectors[typeName(type)].push_back(fmt::format("v{}", number));
    if (function.kind == FunctionKind::simd)
      masks.emplace_back("all = asc_create_mask_b8(PAT_ALL)");
    for (int64_t number : used[static_cast<size_t>(RegisterFile::Mask)]) {
      masks.push_back(fmt::format("p{}", number));
      if (countsLanes)
        laneCounts.push_back(fmt::format("p{}_lanes = -1", number));
    }
    for (int32_t slot = 0; slot < function.spillSlots; ++slot) {
      vectors["uint8_t"].push_back(fmt::format("spilled_v{}", slot));
      masks.push_back(fmt::format("spilled_p{}", slot));
    }
    std::string result = declaration("uint64_t", scalars);
    for (const auto &[type, names] : vectors)
      result += declaration(fmt::format("vector_{}", type), names);
    return result + declaration("vector_bool", masks) + declaration("int32_t", laneCounts);
  }

  const Kernel &kernel;
  const Function &function;
  /// Each mask has a variable with the number of its lanes if they are the first ones, or else -1.
  const bool countsLanes;
  std::string text;
  std::vector<std::string> closers;
  const Location *shown = nullptr;
  RegisterTypes types;
  std::array<std::set<int64_t>, 3> used;
};

/// A call of the function, or null.
const Instruction *callOf(const Kernel &kernel, int64_t index) {
  for (const Function &caller : kernel.functions)
    for (const Instruction &call : caller.code)
      if ((call.opcode == Opcode::CallSimd || call.opcode == Opcode::CallSimt) &&
          call.operands[0].value == index)
        return &call;
  return nullptr;
}

/// Each kind has a namespace, since its helpers need a qualifier of their own.
std::string vectorFunctions(const Kernel &kernel, FunctionKind kind) {
  std::string text;
  for (int64_t index = 0; index < std::ssize(kernel.functions); ++index) {
    const Function &function = kernel.functions[index];
    const Instruction *call = function.kind == kind ? callOf(kernel, index) : nullptr;
    if (call == nullptr)
      continue;
    std::vector<std::string> parameters;
    parameters.reserve(function.parameters);
    for (int32_t i = 0; i < function.parameters; ++i)
      parameters.push_back(fmt::format("uint64_t r{}", i));
    text += fmt::format(
        "{}{} inline void {}({}) {{\n{}}}\n\n", lineDirective(kernel, call->location),
        kind == FunctionKind::simd ? "__simd_vf__"
                                   : fmt::format("__simt_vf__ __launch_bounds__({})",
                                                 call->operands[1].value * call->operands[2].value *
                                                     call->operands[3].value),
        functionName(kernel, index), fmt::join(parameters, ", "),
        BodyWriter(kernel, function).write());
  }
  if (text.empty())
    return text;
  return fmt::format("namespace {0} {{\n\n{1}{2}}} // namespace {0}\n", nameOf(kind),
                     helpersFor(text, kind), text);
}

std::string onlyFor(FunctionKind core, const std::string &text) {
  if (text.empty())
    return text;
  return fmt::format("#if defined({})\n{}#endif\n",
                     core == FunctionKind::cube ? "__DAV_CUBE__" : "__DAV_VEC__", text);
}

std::vector<const NativeCode *> functionsCalledBy(const Kernel &kernel, FunctionKind core) {
  std::vector<const NativeCode *> callees;
  if (const Function *program = kernel.program(core))
    for (const Instruction &call : program->code) {
      const NativeCode *callee = call.opcode == Opcode::CallExtern
                                     ? kernel.nativeFunction(kernel.texts[call.operands[0].value])
                                     : nullptr;
      if (callee != nullptr && std::ranges::count(callees, callee) == 0)
        callees.push_back(callee);
    }
  return callees;
}

std::string nativeSources(const Kernel &kernel, FunctionKind core) {
  std::vector<const NativeCode *> natives = functionsCalledBy(kernel, core);
  if (const NativeCode *program = kernel.nativeProgram(core))
    natives.push_back(program);
  std::string text;
  std::set<int32_t> included;
  for (const NativeCode *native : natives)
    if (included.insert(native->source).second)
      text += bundleNativeCode(kernel, *native);
  return text.empty() ? text : text + "#line 1 \"<generated>\"\n";
}

std::string includesFor(const Kernel &kernel, std::string_view code) {
  std::string text = kernel.prelude.empty() ? "" : kernel.prelude + "\n";
  text += "#include \"c_api/asc_simd.h\"\n";
  for (auto [use, header] : {std::pair{"__simt_vf__", "simt_api/asc_simt.h"},
                             std::pair{"printf(", "utils/debug/asc_printf.h"},
                             std::pair{"asc_dump(", "utils/debug/asc_dump.h"}})
    if (code.find(use) != std::string_view::npos)
      text += fmt::format("#include \"{}\"\n", header);
  bool accesses = code.find("TLA_LOAD") != std::string_view::npos ||
                  code.find("TLA_STORE") != std::string_view::npos;
  bool prefetches = code.find("TLA_PREFETCH") != std::string_view::npos;
  return fmt::format("{}\n{}{}", text, accesses ? kScalarAccess : "", prefetches ? kPrefetch : "");
}

constexpr std::array kCores{FunctionKind::cube, FunctionKind::vector};

} // namespace
} // namespace ascendc

std::string emitAscendC(const Kernel &kernel) {
  using namespace ascendc;
  std::string natives, body = entryPrologue(kernel);
  for (FunctionKind core : kCores) {
    natives += onlyFor(core, nativeSources(kernel, core));
    if (const NativeCode *native = kernel.nativeProgram(core))
      body += onlyFor(core, callOfNativeProgram(kernel, *native));
    else if (const Function *program = kernel.program(core))
      body +=
          onlyFor(core, std::string(kernel.arch == Arch::dav3510 ? kPrologue : kPrologueOf910B) +
                            BodyWriter(kernel, *program).write());
  }
  std::string functions =
      onlyFor(FunctionKind::vector, vectorFunctions(kernel, FunctionKind::simd) +
                                        vectorFunctions(kernel, FunctionKind::simt));
  AscendCEntry entry = ascendCEntry(kernel);
  std::vector<std::string> parameters;
  parameters.reserve(entry.parameters.size());
  for (const EntryParameter &parameter : entry.parameters)
    parameters.push_back(fmt::format("\n    {}{}{}", parameter.type,
                                     parameter.isPointer() ? "" : " ", parameter.name));
  return fmt::format("// Kernel '{}' for the {}, as written by tla-objdump --ascendc.\n"
                     "{}{}{}\n{}extern \"C\" {} void {}({}) {{\n{}}}\n",
                     commentText(kernel.name), chipName(kernel.arch),
                     includesFor(kernel, functions + body), natives, functions,
                     helpersFor(body, FunctionKind::vector), entryQualifiers(kernel), entry.name,
                     fmt::join(parameters, ","), body);
}

std::string emitNativeFunctions(const Kernel &kernel) {
  using namespace ascendc;
  std::string sources, calls;
  for (FunctionKind core : kCores) {
    std::string text;
    for (const NativeCode *callee : functionsCalledBy(kernel, core)) {
      std::vector<std::string> values;
      values.reserve(callee->parameters.size());
      for (size_t i = 0; i < callee->parameters.size(); ++i)
        values.push_back(fmt::format("values[{}]", i));
      text += fmt::format("extern \"C\" __attribute__((visibility(\"default\")))\n"
                          "void tla_call_{0}(const uint64_t *values) {{ {0}({1}); }}\n",
                          callee->symbol, externArguments(*callee, values));
    }
    sources += onlyFor(core, nativeSources(kernel, core));
    calls += onlyFor(core, text);
  }
  return includesFor(kernel, "") + sources + helpersFor(calls, FunctionKind::vector) + calls;
}

} // namespace tlasim::isa
