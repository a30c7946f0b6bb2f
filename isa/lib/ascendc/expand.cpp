#include "ascendc/expand.h"

#include "ascendc/spelling.h"
#include "isa/assembly.h"
#include "isa/number.h"
#include "isa/scalar.h"
#include "support/error.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>

namespace tlasim::isa::ascendc {
namespace {

struct Row {
  std::string_view names, conditions, text;
};

constexpr Row kRows[] = {
#include "ascendc/calls_910b.def"
// The rows of either chip.
#include "ascendc/calls.def"
};

/// Takes the text up to the separator off `rest`.
std::string_view takeUntil(std::string_view &rest, char separator) {
  std::string_view head = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(head.size() + 1, rest.size()));
  return head;
}

const std::multimap<std::string_view, const Row *> &rowsByName() {
  static const auto rows = [] {
    std::multimap<std::string_view, const Row *> map;
    for (const Row &row : kRows)
      for (std::string_view names = row.names; !names.empty();)
        map.emplace(takeUntil(names, ' '), &row);
    return map;
  }();
  return rows;
}

/// The API moves no Bool, no e8m0 and nothing of 64 bits, and fp8 only by some calls.
DType movedType(DType type) {
  return bitsOf(type) == 64                       ? DType::u32
         : bitsOf(type) == 8 && type != DType::i8 ? DType::u8
                                                  : type;
}

std::string scalarAs(DType type, const std::string &bits) {
  return fmt::format(fmt::runtime(isFloat(type) ? "tla_as<{}>({})" : "({}){}"), typeName(type),
                     bits);
}

bool fitsHardwareLoop(const Instruction &loop) {
  const Operand &start = loop.operands[1], &stop = loop.operands[2], &step = loop.operands[3];
  auto isSmall = [](const Operand &bound) {
    return !bound.isRegister && bound.value > INT32_MIN && bound.value <= INT32_MAX;
  };
  return isSmall(start) && isSmall(stop) && isSmall(step) &&
         std::abs(stop.value - start.value) <= UINT16_MAX * std::abs(step.value);
}

class Expansion {
public:
  Expansion(const Kernel &kernel, const Function &function, const Instruction &instruction,
            RegisterTypes &registerTypes)
      : kernel(kernel), function(function), instruction(instruction),
        info(infoOf(instruction.opcode)), registerTypes(registerTypes) {}

  std::string row(std::string_view name) {
    auto [first, last] = rowsByName().equal_range(name);
    for (; first != last; ++first)
      if (holds(first->second->conditions))
        return fill(first->second->text);
    refuse();
  }

private:
  [[noreturn]] void refuse() const {
    throw InputError("the {}'s Ascend C has no call for `{}`", chipName(kernel.arch),
                     formatInstruction(kernel, instruction));
  }

  std::optional<size_t> find(std::string_view name) const {
    for (size_t i = 0; i < info.requiredOperands(); ++i) {
      const OperandInfo &operand = info.operands[i];
      if (operand.name == name || (name == "element" && operand.values == &enumInfo(DType{})))
        return i;
    }
    return std::nullopt;
  }

  int64_t fixed(std::string_view name) const {
    return instruction.operands[find(name).value()].value;
  }

  DType typeOf(std::string_view text) const {
    std::string_view name = takeUntil(text, '.');
    DType type = find(name) ? static_cast<DType>(fixed(name)) : parseEnum<DType>(name).value();
    if (text == "u" || text == "s")
      return integerOf(type, text == "s");
    return text == "move" ? movedType(type) : type;
  }

  /// Empty if the instruction has no such operand.
  std::string valueOfKey(std::string_view key) const {
    if (key == "op" || key == "arch" || key == "in")
      return std::string(key == "op"     ? info.mnemonic
                         : key == "arch" ? nameOf(kernel.arch)
                                         : nameOf(function.kind));
    if (key == "trips")
      return fitsHardwareLoop(instruction) ? "few" : "many";
    if (key.ends_with(".bits"))
      return std::to_string(bitsOf(typeOf(key)));
    std::optional<size_t> position = find(key);
    if (!position)
      return "";
    const Operand &operand = instruction.operands[*position];
    if (const EnumInfo *values = info.operands[*position].values)
      return std::string(values->values[operand.value]);
    return operand.isRegister ? "?" : std::to_string(operand.value);
  }

  bool holds(std::string_view conditions) const {
    while (!conditions.empty()) {
      std::string_view choices = takeUntil(conditions, ' ');
      std::string value = valueOfKey(takeUntil(choices, '='));
      std::optional<DType> type = parseEnum<DType>(value);
      bool found = false;
      while (!choices.empty() && !found) {
        std::string_view choice = takeUntil(choices, '|');
        found = choice == value || (choice == "float" && type && isFloat(*type));
      }
      if (!found)
        return false;
    }
    return true;
  }

  std::string fill(std::string_view rest) {
    std::string text;
    for (size_t at = 0; (at = rest.find('$')) != std::string_view::npos;) {
      text += rest.substr(0, at);
      rest.remove_prefix(at + 1);
      if (rest.starts_with('{')) {
        text += field(takeUntil(rest, '}').substr(1));
        continue;
      }
      auto end = std::ranges::find_if(rest, [](unsigned char c) { return std::isalnum(c) == 0; });
      text += field({rest.begin(), end});
      rest = {end, rest.end()};
    }
    return text += rest;
  }

  std::string field(std::string_view form) {
    if (form.starts_with('@'))
      return row(form);
    if (form.starts_with('!'))
      return workOut(form.substr(1));
    std::string_view name = takeUntil(form, ':');
    if (name == "op")
      return std::string(info.mnemonic);
    if (form == "bits")
      return std::to_string(bitsOf(typeOf(name)));
    if (name.find('.') != std::string_view::npos)
      return std::string(typeName(typeOf(name)));
    size_t position = find(name).value();
    const OperandInfo &operand = info.operands[position];
    if (operand.kind == OperandKind::Enum && form == "name")
      return valueOfKey(name);
    if (operand.kind == OperandKind::Enum)
      return operand.values == &enumInfo(Pipe{}) ? "PIPE_" + valueOfKey(name)
                                                 : std::string(typeName(typeOf(name)));
    if (operand.kind == OperandKind::Reference)
      return operand.table == Table::Function ? functionName(kernel, fixed(name)) : callee().symbol;
    if (operand.registerFile() == RegisterFile::Mask)
      return instruction.operands[position].isRegister ? fmt::format("p{}", fixed(name)) : "all";
    if (operand.registerFile() == RegisterFile::Vector)
      return vectorAs(fixed(name), typeOf(form));
    return scalar(instruction.operands[position], form);
  }

  std::string vectorAs(int64_t number, DType type) {
    if (registerTypes.try_emplace(number, type).first->second == type)
      return fmt::format("v{}", number);
    return fmt::format("(vector_{} &)v{}", typeName(type), number);
  }

  static std::string bitsOfOperand(const Operand &operand) {
    return operand.isRegister ? fmt::format("r{}", operand.value) : literal(operand.value);
  }

  std::string scalar(const Operand &operand, std::string_view form) const {
    std::string bits = bitsOfOperand(operand);
    if (form.empty())
      return bits;
    if (form == "+")
      return operand.isRegister ? "tla_count(" + bits + ")"
                                : literal(std::max<int64_t>(operand.value, 0));
    if (form.starts_with('/')) {
      form.remove_prefix(1);
      int64_t unit =
          std::isdigit(form[0]) != 0 ? std::stol(std::string(form)) : bytesOf(typeOf(form));
      return operand.isRegister ? fmt::format("(int64_t){} / {}", bits, unit)
                                : literal(operand.value / unit);
    }
    if (form.find(' ') != std::string_view::npos) {
      std::string_view where = takeUntil(form, ' ');
      Memory memory = parseEnum<Memory>(find(where) ? valueOfKey(where) : where).value();
      return fmt::format("({} {} *){}", addressSpace(memory),
                         form == "void" ? form : typeName(typeOf(form)), bits);
    }
    bool computes = form.starts_with('=');
    DType type = typeOf(form.substr(computes ? 1 : 0));
    if (!operand.isRegister && (type == DType::f32 || (computes && isFloat(type))))
      if (auto value = static_cast<float>(decodeFloat(type, operand.value)); std::isfinite(value))
        return floatLiteral(value);
    if (!operand.isRegister && type == DType::i32 &&
        operand.value == toRegister(type, operand.value) && operand.value != INT32_MIN)
      return bits;
    if (type == DType::i1)
      return "(" + bits + " & 1)";
    if (computes && bitsOf(type) == 4)
      refuse();
    return computes && isFloat(type) ? widened(type, bits) : scalarAs(type, bits);
  }

  static std::string floatLiteral(float value) {
    std::string text = fmt::format("{}", value);
    text += text.find_first_of(".e") == std::string::npos ? ".0f" : "f";
    return std::signbit(value) ? "(" + text + ")" : text;
  }

  const NativeCode &callee() const {
    const NativeCode *native = kernel.nativeFunction(kernel.texts[fixed("symbol")]);
    if (native == nullptr)
      throw InputError("the kernel carries no C++ for '{}'", kernel.texts[fixed("symbol")]);
    return *native;
  }

  std::string workOut(std::string_view what) const {
    if (what == "cast") {
      std::optional<std::string> name =
          castFunction(typeOf("to"), typeOf("from"), static_cast<Rounding>(fixed("rounding")),
                       fixed("saturate") != 0, fixed("slot"));
      if (!name)
        refuse();
      return *name;
    }
    if (what == "ub_cast") {
      std::optional<std::string> name = castFunction(
          typeOf("type"), typeOf("from"), static_cast<Rounding>(fixed("rounding")), false, 0);
      if (!name)
        refuse();
      return *name;
    }
    std::vector<std::string> values;
    for (size_t i = info.requiredOperands(); i < instruction.operands.size(); ++i)
      values.push_back(bitsOfOperand(instruction.operands[i]));
    if (what == "printf")
      return printfArguments(kernel.texts[fixed("format")], values);
    if (what == "extern_arguments")
      return externArguments(callee(), values);
    if (what == "more_arguments" && !values.empty())
      values.insert(values.begin(), "");
    return fmt::format("{}", fmt::join(values, ", "));
  }

  const Kernel &kernel;
  const Function &function;
  const Instruction &instruction;
  const OpcodeInfo &info;
  RegisterTypes &registerTypes;
};

} // namespace

std::string expand(const Kernel &kernel, const Function &function, const Instruction &instruction,
                   RegisterTypes &registerTypes, std::string_view part) {
  return Expansion(kernel, function, instruction, registerTypes)
      .row(part.empty() ? infoOf(instruction.opcode).mnemonic : part);
}

std::string functionName(const Kernel &kernel, int64_t index) {
  return fmt::format("{}_{}", identifier(kernel.functions[index].name), index);
}

std::string externArguments(const NativeCode &callee, const std::vector<std::string> &values) {
  std::vector<std::string> arguments;
  for (size_t i = 0; i < values.size(); ++i) {
    std::optional<DType> type = parseEnum<DType>(callee.parameters[i]);
    arguments.push_back(type ? scalarAs(*type, values[i])
                             : fmt::format("tla_address{{(uint64_t){}}}", values[i]));
  }
  return fmt::format("{}", fmt::join(arguments, ", "));
}

} // namespace tlasim::isa::ascendc
