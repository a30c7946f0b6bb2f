#include "chip/steering.h"

#include "sim/marks.h"

#include <map>

namespace tlasim::sim {

using isa::Opcode;

std::vector<bool> steeringRegisters(const isa::Kernel &kernel, const isa::Function &function) {
  return registersReaching(kernel, function,
                           [](const isa::Function &, const isa::OpcodeInfo &info, size_t operand) {
                             return !isPlainValue(info, operand);
                           });
}

std::vector<bool> registersReaching(const isa::Kernel &kernel, const isa::Function &function,
                                    OperandTest counts) {
  std::map<int64_t, std::vector<bool>> callees;
  auto steers = [&](const isa::Instruction &instruction, const isa::OpcodeInfo &info, size_t i) {
    if (info.opcode != Opcode::CallSimd && info.opcode != Opcode::CallSimt)
      return counts(function, info, i);
    auto [callee, isNew] = callees.try_emplace(instruction.operands[0].value);
    if (isNew)
      callee->second = registersReaching(kernel, kernel.functions[callee->first], counts);
    return static_cast<bool>(callee->second[i - info.requiredOperands()]);
  };

  std::multimap<int64_t, int64_t> inputsOf;
  std::vector<int64_t> pending;
  for (const isa::Instruction &instruction : function.code) {
    const isa::OpcodeInfo &info = isa::infoOf(instruction.opcode);
    for (size_t i = 0; i < instruction.operands.size(); ++i) {
      isa::OperandKind kind = info.operand(i).kind;
      const isa::Operand &operand = instruction.operands[i];
      if (!operand.isRegister ||
          (kind != isa::OperandKind::Scalar && kind != isa::OperandKind::Rest))
        continue;
      if (info.unit == isa::Unit::PURE)
        inputsOf.emplace(instruction.operands[0].value, operand.value);
      else if (steers(instruction, info, i))
        pending.push_back(operand.value);
    }
  }

  std::vector<bool> steering(function.scalarRegisters);
  while (!pending.empty()) {
    int64_t next = pending.back();
    pending.pop_back();
    if (steering[next])
      continue;
    steering[next] = true;
    for (auto [input, end] = inputsOf.equal_range(next); input != end; ++input)
      pending.push_back(input->second);
  }
  return steering;
}

} // namespace tlasim::sim
