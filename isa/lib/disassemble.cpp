#include "fields.h"
#include "isa/assembly.h"
#include "isa/recipe.h"

#include <fmt/format.h>

#include <algorithm>

namespace tlasim::isa {
namespace {

/// Instructions with more operands than this show their names.
constexpr size_t kMaxUnnamedOperands = 5;

std::string spell(std::string_view text) {
  std::string result = "\"";
  for (char c : text) {
    auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\')
      result += {'\\', c};
    else if (c == '\n')
      result += "\\n";
    else if (byte < ' ' || byte > '~')
      result += fmt::format("\\x{:02x}", byte);
    else
      result += c;
  }
  return result + '"';
}

std::string spell(int64_t number) { return number == kDynamic ? "?" : std::to_string(number); }

template <NamedEnum E> std::string spell(E value) { return std::string(nameOf(value)); }

template <class T> std::string spell(const std::vector<T> &items) {
  std::vector<std::string> parts;
  parts.reserve(items.size());
  for (const T &item : items)
    parts.push_back(spell(item));
  return fmt::format("[{}]", fmt::join(parts, ","));
}

template <class Record> std::vector<std::string> spellFields(const Record &record) {
  std::vector<std::string> fields;
  visitFields(record, [&](std::string_view name, const auto &field) {
    fields.push_back(fmt::format(" {}={}", name, spell(field)));
  });
  return fields;
}

class Disassembler {
public:
  explicit Disassembler(const Kernel &kernel) : kernel(kernel) {}

  std::string run() && {
    directive("kernel", kernel);
    visitTables(kernel, [&](std::string_view name, const auto &table) {
      // Edited assembly would no longer match the recipe.
      size_t count = table.size() - (name == "text" && hasRecipe(kernel) ? 1 : 0);
      if (count > 0)
        out += '\n';
      for (const auto &record : std::span(table).first(count))
        print(name, record);
    });
    return std::move(out);
  }

  std::string instructionLine(const Instruction &instruction) const {
    const OpcodeInfo &info = infoOf(instruction.opcode);
    bool named = info.operands.size() > kMaxUnnamedOperands && !info.isVariadic();
    std::string line(info.mnemonic);
    std::string comment;
    for (size_t i = 0; i < instruction.operands.size(); ++i) {
      const OperandInfo &operand = info.operand(i);
      line += fmt::format("{} {}{}{}", i > 0 ? "," : "", named ? operand.name : "",
                          named ? "=" : "", spellOperand(operand, instruction.operands[i]));
      if (operand.kind == OperandKind::Reference)
        comment = "  ; " + spell(nameOfEntry(operand.table, instruction.operands[i].value));
    }
    return line + comment;
  }

private:
  /// Leaves out the fields that have their default.
  template <class Record> void directive(std::string_view name, const Record &record) {
    std::vector<std::string> fields = spellFields(record);
    std::vector<std::string> defaults = spellFields(Record{});
    out += fmt::format(".{}", name);
    for (size_t i = 0; i < fields.size(); ++i)
      if (fields[i] != defaults[i] || fields[i].starts_with(" kind="))
        out += fields[i];
    out += '\n';
  }

  void print(std::string_view name, const auto &record) { directive(name, record); }

  void print(std::string_view name, const SourceFile &source) {
    directive(name, SourceFile{source.path, ""});
    for (std::string_view rest = source.text; !rest.empty();) {
      size_t length = std::min(rest.find('\n'), rest.size() - 1) + 1;
      out += "  " + spell(rest.substr(0, length)) + '\n';
      rest.remove_prefix(length);
    }
  }

  void print(std::string_view name, const Function &function) {
    if (&function != kernel.functions.data())
      out += '\n';
    directive(name, function);
    size_t depth = 1;
    LocationId shown = kNoLocation;
    for (const Instruction &instruction : function.code) {
      Opcode opcode = instruction.opcode;
      depth -= opcode == Opcode::Else || opcode == Opcode::End ? 1 : 0;
      std::string indent(2 * std::min<size_t>(depth, 32), ' ');
      if (instruction.location != shown)
        out += indent + locationLine(shown = instruction.location);
      out += indent + instructionLine(instruction) + '\n';
      bool opens = infoOf(opcode).unit == Unit::CONTROL && opcode != Opcode::While;
      depth += opens && opcode != Opcode::End ? 1 : 0;
    }
  }

  std::string locationLine(LocationId id) const {
    if (id == kNoLocation)
      return ".at -1\n";
    const Location &location = kernel.locations[id];
    std::string_view path = kernel.sources[location.file].path;
    std::string comment = fmt::format("{}:{}  {}", path.substr(path.rfind('/') + 1), location.line,
                                      kernel.sourceLine(id));
    std::ranges::replace_if(comment, [](unsigned char c) { return c < ' '; }, ' ');
    return fmt::format(".at {}  ; {}\n", id, comment);
  }

  static std::string spellOperand(const OperandInfo &info, Operand operand) {
    if (operand.isRegister)
      return fmt::format("{}{}", "rvp"[static_cast<int>(info.registerFile())], operand.value);
    if (info.kind == OperandKind::MaskOrAll)
      return "all";
    if (info.kind == OperandKind::Enum)
      return std::string(info.values->values[operand.value]);
    return std::to_string(operand.value);
  }

  const std::string &nameOfEntry(Table table, int64_t index) const {
    switch (table) {
    case Table::Allocation:
      return kernel.allocations[index].name;
    case Table::Argument:
      return kernel.arguments[index].name;
    case Table::Function:
      return kernel.functions[index].name;
    default:
      return kernel.texts[index];
    }
  }

  const Kernel &kernel;
  std::string out;
};

} // namespace

std::string disassemble(const Kernel &kernel) { return Disassembler(kernel).run(); }

std::string formatInstruction(const Kernel &kernel, const Instruction &instruction) {
  return Disassembler(kernel).instructionLine(instruction);
}

} // namespace tlasim::isa
