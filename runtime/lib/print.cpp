#include "runtime/print.h"

#include "isa/number.h"
#include "isa/print_format.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace tlasim::runtime {
namespace {

std::string formatInteger(isa::DType type, int64_t bits) {
  return isa::isSigned(type) ? std::to_string(bits) : std::to_string(static_cast<uint64_t>(bits));
}

std::string formatScalar(isa::DType type, int64_t bits) {
  if (!isa::isFloat(type))
    return formatInteger(type, bits);
  double value = isa::decodeFloat(type, bits);
  return std::isnan(value) ? "nan" : fmt::format("{:f}", value);
}

std::string formatScalarPrint(const sim::PrintRecord &record) {
  isa::PrintFormat format = isa::parsePrintFormat(record.format);
  std::string text = format.literals.front();
  for (size_t i = 0; i < format.types.size(); ++i)
    text += formatScalar(format.types[i], record.values.at(i)) + format.literals[i + 1];
  if (text.ends_with('\n'))
    text.pop_back();
  return fmt::format("TLA printf: core={} block={} {}", record.core, record.block, text);
}

int64_t operandNamed(const isa::Instruction &instruction, std::string_view name) {
  const auto &operands = isa::infoOf(instruction.opcode).operands;
  auto found = std::ranges::find(operands, name, &isa::OperandInfo::name);
  return instruction.operands[found - operands.begin()].value;
}

/// A tensor's line says only what tells it from the launch's other lines.
class TensorPrinter {
public:
  TensorPrinter(const isa::Kernel &kernel, int64_t blockCount)
      : isMixed(kernel.program(isa::FunctionKind::cube) != nullptr &&
                kernel.program(isa::FunctionKind::vector) != nullptr) {
    for (const isa::Function &function : kernel.functions)
      for (const isa::Instruction &instruction : function.code)
        if (instruction.opcode == isa::Opcode::PrintTensor)
          memories[{function.kind, operandNamed(instruction, "call")}] =
              static_cast<isa::Memory>(operandNamed(instruction, "memory"));
    showsCall = memories.size() > 1 || blockCount > 1;
  }

  std::string format(const sim::PrintRecord &record) const {
    TensorPrint print{record.type, record.shape};
    for (int64_t bits : record.values)
      print.values.push_back(isa::isFloat(record.type)
                                 ? formatTensorFloat(isa::decodeFloat(record.type, bits))
                                 : formatInteger(record.type, bits));
    print.block = record.block;
    if (showsCall)
      print.call = record.call;
    if (isMixed)
      print.position = memories.at({record.coreKind, record.call}) == isa::Memory::gm ? "GM" : "UB";
    if (record.coreKind != isa::FunctionKind::cube)
      print.subBlock = record.subBlock;
    return formatTensorPrint(print);
  }

private:
  bool isMixed;
  bool showsCall;
  std::map<std::pair<isa::FunctionKind, int64_t>, isa::Memory> memories;
};

} // namespace

std::string formatTensorFloat(double value) {
  if (std::isnan(value))
    return "nan";
  std::string text = fmt::format("{}", value);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string formatTensorPrint(const TensorPrint &print) {
  std::string text = "tla.print ";
  if (print.call)
    text += fmt::format("call={} block={} ", *print.call, print.block);
  text += fmt::format("dtype={} ", print.type == isa::DType::f32 ? "float32" : nameOf(print.type));
  if (print.position)
    text += fmt::format("position={} ", *print.position);
  if (print.subBlock)
    text += fmt::format("subblock={} ", *print.subBlock);
  return text + fmt::format("shape=[{}] count={} values=[{}]", fmt::join(print.shape, ","),
                            print.values.size(), fmt::join(print.values, ", "));
}

std::vector<PrintedLine> formatPrints(const isa::Kernel &kernel, int64_t blockCount,
                                      const std::vector<sim::PrintRecord> &records) {
  if (records.empty())
    return {};
  TensorPrinter tensors(kernel, blockCount);
  std::vector<PrintedLine> lines;
  lines.reserve(records.size());
  for (const sim::PrintRecord &record : records)
    lines.push_back(record.shape.empty() ? PrintedLine{PrintKind::scalar, formatScalarPrint(record)}
                                         : PrintedLine{PrintKind::tensor, tensors.format(record)});
  return lines;
}

} // namespace tlasim::runtime
