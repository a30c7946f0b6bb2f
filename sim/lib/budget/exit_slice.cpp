#include "budget/exit_slice.h"

#include "isa/address.h"

#include <map>
#include <set>

namespace tlasim::sim {

using isa::Opcode;

namespace {

bool opensBlock(Opcode opcode) {
  return opcode == Opcode::For || opcode == Opcode::Loop || opcode == Opcode::If;
}

/// Follows data and control back from the loop's `while`s, whatever the order of instructions.
class Slicer {
public:
  Slicer(const isa::Function &function, uint32_t header) : code(function.code), header(header) {
    std::vector<uint32_t> open{header};
    for (uint32_t at = header + 1; !open.empty(); ++at) {
      Opcode opcode = code[at].opcode;
      parents.push_back(open.back());
      if (std::optional<int64_t> result = scalarResultOf(code[at]))
        writers.emplace(*result, at);
      if (opcode == Opcode::While)
        exits.emplace(open.back(), at);
      else if (opcode == Opcode::Store)
        stores.push_back(at);
      else if (opensBlock(opcode))
        open.push_back(at);
      else if (opcode == Opcode::End)
        open.pop_back();
    }
    include(header);
  }

  void include(uint32_t first) {
    for (std::vector<uint32_t> pending{first}; !pending.empty();) {
      uint32_t at = pending.back();
      pending.pop_back();
      if (!included.insert(at).second)
        continue;
      if (at != header)
        pending.push_back(parentOf(at));
      for (auto [exit, end] = exits.equal_range(at); exit != end; ++exit)
        pending.push_back(exit->second);
      const isa::OpcodeInfo &info = isa::infoOf(code[at].opcode);
      for (size_t i = 0; i < code[at].operands.size(); ++i) {
        const isa::Operand &input = code[at].operands[i];
        if (!input.isRegister || info.operand(i).isResult() || !inputs.insert(input.value).second)
          continue;
        for (auto [writer, end] = writers.equal_range(input.value); writer != end; ++writer)
          pending.push_back(writer->second);
      }
    }
  }

  uint32_t parentOf(uint32_t at) const { return parents[at - header - 1]; }

  std::set<uint32_t> included;
  std::vector<uint32_t> stores;

private:
  const std::vector<isa::Instruction> &code;
  uint32_t header;
  std::vector<uint32_t> parents;
  std::multimap<int64_t, uint32_t> writers;
  std::multimap<uint32_t, uint32_t> exits;
  std::set<int64_t> inputs;
};

} // namespace

uint32_t endOfLoop(const isa::Function &function, uint32_t header) {
  uint32_t at = header;
  for (int64_t depth = 1; depth > 0;) {
    Opcode opcode = function.code[++at].opcode;
    depth += (opensBlock(opcode) ? 1 : 0) - (opcode == Opcode::End ? 1 : 0);
  }
  return at;
}

std::optional<int64_t> scalarResultOf(const isa::Instruction &instruction) {
  const isa::OpcodeInfo &info = isa::infoOf(instruction.opcode);
  if (info.operands.empty() || info.operands[0].kind != isa::OperandKind::ScalarDef)
    return std::nullopt;
  return instruction.operands[0].value;
}

ExitSlice::ExitSlice(const Interpreter &interpreter, uint32_t header) {
  constexpr size_t kAddressOfLoad = 3, kAddressOfStore = 2;
  const std::vector<isa::Instruction> &code = interpreter.function().code;
  auto ownerOf = [&](uint32_t at, size_t operand) {
    return isa::Address(interpreter.valueOf(code[at].operands[operand])).owner();
  };
  Slicer slicer(interpreter.function(), header);
  std::set<int64_t> polled;
  for (uint32_t at : slicer.included) {
    isa::Unit unit = isa::infoOf(code[at].opcode).unit;
    readsMemory = readsMemory || (unit != isa::Unit::PURE && unit != isa::Unit::CONTROL);
    if (code[at].opcode == Opcode::Load)
      polled.insert(ownerOf(at, kAddressOfLoad));
  }
  // The loop may be on its way to ending itself, by a store. One under a condition may never have
  // run, so its address is not known.
  for (uint32_t store : slicer.stores)
    if (readsMemory)
      slicer.include(polled.contains(ownerOf(store, kAddressOfStore)) ? store
                                                                      : slicer.parentOf(store));

  instructions.assign(slicer.included.upper_bound(header), slicer.included.end());
  std::set<int64_t> written;
  for (uint32_t at : instructions)
    if (std::optional<int64_t> result = scalarResultOf(code[at]))
      written.insert(*result);
  registers.assign(written.begin(), written.end());
}

} // namespace tlasim::sim
