#include "fields.h"
#include "isa/assembly.h"
#include "line_scanner.h"
#include "support/error.h"

#include <algorithm>
#include <cctype>

namespace tlasim::isa {
namespace {

int64_t toEnum(const EnumInfo &info, std::string_view word) {
  if (std::optional<int64_t> value = info.find(word))
    return *value;
  throw InputError("unknown {} '{}'; expected one of {}", info.name, word, info.choices());
}

template <std::integral T> void read(LineScanner &line, T &field) {
  std::string_view word = line.word();
  int64_t value = word == "?" ? kDynamic : LineScanner::toInteger(word);
  field = static_cast<T>(value);
  if (static_cast<int64_t>(field) != value)
    throw InputError("{} is out of range", word);
}

template <NamedEnum E> void read(LineScanner &line, E &field) {
  field = static_cast<E>(toEnum(enumInfo(field), line.word()));
}

void read(LineScanner &line, std::string &field) {
  field = line.peek() == '"' ? line.quoted() : std::string(line.word());
}

template <class T> void read(LineScanner &line, std::vector<T> &field) {
  field.clear();
  line.expect('[');
  while (!line.accept(']')) {
    if (!field.empty())
      line.expect(',');
    read(line, field.emplace_back());
  }
}

/// The first field may go without its key.
template <class Record> void readFields(LineScanner &line, Record &record) {
  for (bool first = true; line.peek() != '\0'; first = false) {
    std::optional<std::string_view> key = line.key();
    bool found = false;
    visitFields(record, [&](std::string_view name, auto &field) {
      if (!found && (key ? name == *key : first)) {
        read(line, field);
        found = true;
      }
    });
    if (!found)
      throw InputError("unknown field '{}'", key ? *key : line.word());
  }
}

/// A layout given by its `origin` alone is the packed one.
void complete(Layout &layout, DType type) {
  if (layout.origin.empty() || !layout.shape.empty())
    return;
  bool isStatic =
      std::ranges::all_of(layout.origin, [](int64_t n) { return n >= 0 && n < 1 << 30; });
  if (!isStatic || layout.rank() > 2 || (!isLinear(layout.tag) && layout.rank() != 2))
    throw InputError("this origin needs its shape, stride and coord");
  layout = packedLayout(layout.tag, type, layout.origin);
}

void complete(Argument &argument) {
  if (argument.layout.rank() == 0)
    return;
  argument.isTensor = true;
  if (argument.sampleLayout.rank() > 0)
    argument.sampleLayout.tag = argument.layout.tag;
  else if (argument.layout.shape.empty())
    argument.sampleLayout = argument.layout;
  complete(argument.layout, argument.type);
  complete(argument.sampleLayout, argument.type);
}

class Assembler {
public:
  Assembler(std::string_view text, std::string_view fileName) : text(text), fileName(fileName) {}

  Kernel run() && {
    std::string_view rest = text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    try {
      for (; !rest.empty(); ++lineNumber) {
        std::string_view line = rest.substr(0, rest.find('\n'));
        rest.remove_prefix(std::min(line.size() + 1, rest.size()));
        if (line.find('\0') != std::string_view::npos)
          throw InputError("not assembly text: it holds a zero byte");
        LineScanner scanner(line);
        readLine(scanner);
      }
      for (const NamedReference &reference : references)
        resolve(reference);
    } catch (const InputError &error) {
      fail(fmt::format("{}:{}: {}", fileName, lineNumber, error.what()));
    }
    if (kernel.sources.empty() && kernel.locations.empty() && !sawAt)
      becomeOwnSource();
    try {
      validate(kernel);
    } catch (const InputError &error) {
      std::string_view message = error.what();
      fail(message.starts_with(fileName) ? error.what() : fmt::format("{}: {}", fileName, message));
    }
    return std::move(kernel);
  }

private:
  struct NamedReference {
    size_t function, instruction, operand;
    Table table;
    std::string name;
    int line;
  };

  [[noreturn]] static void fail(const std::string &message) {
    throw Error(ExitStatus::KernelAtFault, message);
  }

  void readLine(LineScanner &line) {
    if (line.accept('.')) {
      readDirective(line);
    } else if (line.peek() == '"') {
      if (kernel.sources.empty())
        throw InputError("source text must follow a .source");
      kernel.sources.back().text += line.quoted();
    } else if (line.peek() != '\0') {
      readInstruction(line);
    }
    if (line.peek() != '\0')
      throw InputError("unexpected '{}'", line.peek());
  }

  void readDirective(LineScanner &line) {
    std::string_view directive = line.word();
    if (directive == "kernel")
      return readFields(line, kernel);
    if (directive == "at") {
      sawAt = true;
      return read(line, location);
    }
    bool found = false;
    visitTables(kernel, [&](std::string_view name, auto &table) {
      if (name == directive) {
        readFields(line, table.emplace_back());
        found = true;
      }
    });
    if (!found)
      throw InputError("unknown directive '.{}'", directive);
    if (directive == "argument") {
      complete(kernel.arguments.back());
    } else if (directive == "allocation") {
      allocationLines.push_back(lineNumber);
    } else if (directive == "function") {
      Function &function = kernel.functions.back();
      function.scalarRegisters = std::max(function.scalarRegisters, function.parameters);
      location = kNoLocation;
    }
  }

  void readInstruction(LineScanner &line) {
    std::string_view mnemonic = line.word();
    std::optional<Opcode> opcode = findOpcode(mnemonic);
    if (!opcode)
      throw InputError("unknown instruction '{}'", mnemonic);
    if (kernel.functions.empty())
      throw InputError("an instruction must follow a .function");
    const OpcodeInfo &info = infoOf(*opcode);
    Instruction instruction{*opcode, {}, location};
    for (size_t i = 0; i < info.requiredOperands(); ++i)
      instruction.operands.push_back(defaultOperand(info.operands[i]));
    for (size_t index = 0; line.peek() != '\0'; ++index) {
      if (std::optional<std::string_view> key = line.key()) {
        index = std::ranges::find(info.operands, *key, &OperandInfo::name) - info.operands.begin();
        if (index == info.operands.size())
          throw InputError("{} has no operand '{}'", mnemonic, *key);
      }
      if (index >= info.operands.size() && !info.isVariadic())
        throw InputError("{} takes {} operands", mnemonic, info.operands.size());
      instruction.operands.resize(std::max(index + 1, instruction.operands.size()));
      instruction.operands[index] = readOperand(line, info.operand(index), index);
      if (line.peek() != '\0')
        line.expect(',');
    }
    kernel.functions.back().code.push_back(std::move(instruction));
    instructionLines.push_back(lineNumber);
  }

  Operand readOperand(LineScanner &line, const OperandInfo &info, size_t index) {
    Function &function = kernel.functions.back();
    if (info.kind == OperandKind::Reference && std::isdigit(uint8_t(line.peek())) == 0) {
      references.push_back(
          {kernel.functions.size() - 1, function.code.size(), index, info.table, "", lineNumber});
      read(line, references.back().name);
      return {};
    }
    std::string_view word = line.word();
    if (info.kind == OperandKind::Enum)
      return Operand::immediate(toEnum(*info.values, word));
    if (info.kind == OperandKind::MaskOrAll && word == "all")
      return Operand::immediate(kAllLanes);
    if (info.isFixed() || word.front() != "rvp"[static_cast<int>(info.registerFile())])
      return Operand::immediate(LineScanner::toInteger(word));
    int64_t number = LineScanner::toInteger(word.substr(1));
    if (info.registerFile() == RegisterFile::Scalar && number < INT32_MAX)
      function.scalarRegisters = std::max<int64_t>(function.scalarRegisters, number + 1);
    return Operand::reg(number);
  }

  void resolve(const NamedReference &reference) {
    lineNumber = reference.line;
    auto indexIn = [&](const auto &table) -> int64_t {
      for (const auto &entry : table)
        if (entry.name == reference.name)
          return &entry - table.data();
      throw InputError("there is no {} named '{}'", nameOf(reference.table), reference.name);
    };
    int64_t &value = kernel.functions[reference.function]
                         .code[reference.instruction]
                         .operands[reference.operand]
                         .value;
    if (reference.table == Table::Text) {
      value = std::ssize(kernel.texts);
      kernel.texts.push_back(reference.name);
    } else {
      value = reference.table == Table::Allocation ? indexIn(kernel.allocations)
              : reference.table == Table::Argument ? indexIn(kernel.arguments)
                                                   : indexIn(kernel.functions);
    }
  }

  void becomeOwnSource() {
    kernel.sources.push_back({std::string(fileName), std::string(text)});
    auto locate = [&](int line, const std::string &function) {
      kernel.locations.push_back({0, line, function});
      return static_cast<LocationId>(kernel.locations.size() - 1);
    };
    auto line = instructionLines.begin();
    for (Function &function : kernel.functions)
      for (Instruction &instruction : function.code)
        instruction.location = locate(*line++, function.name);
    for (size_t i = 0; i < kernel.allocations.size(); ++i)
      kernel.allocations[i].location = locate(allocationLines[i], kernel.name);
  }

  std::string_view text, fileName;
  Kernel kernel;
  int lineNumber = 1;
  LocationId location = kNoLocation;
  bool sawAt = false;
  std::vector<int> instructionLines, allocationLines;
  std::vector<NamedReference> references;
};

} // namespace

Kernel assemble(std::string_view text, std::string_view fileName) {
  return Assembler(text, fileName).run();
}

} // namespace tlasim::isa
