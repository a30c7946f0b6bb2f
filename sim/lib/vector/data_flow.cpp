#include "vector/data_flow.h"

#include "vector/lane_instructions.h"

#include <boost/dynamic_bitset.hpp>

#include <algorithm>
#include <map>

namespace tlasim::sim {

using isa::Opcode;

namespace {

/// Follows which registers may hold loaded data, in passes over the code until nothing changes.
class Taint {
public:
  explicit Taint(const isa::Function &function) : function(function) {}

  bool reachesAddressOrBranch() {
    do {
      loopsChanged = false;
      loaded = Set(StepBuilder::registerCount(function) + function.scalarRegisters);
      for (const isa::Instruction &instruction : function.code) {
        if (steers(instruction))
          return true;
        propagate(instruction);
        if (isa::infoOf(instruction.opcode).unit == isa::Unit::CONTROL)
          followControl(instruction);
      }
    } while (loopsChanged);
    return false;
  }

private:
  using Set = boost::dynamic_bitset<>;
  struct Block {
    const isa::Instruction *header;
    /// What reaches the end of the block by another way than through its last instruction.
    Set bypass;
  };

  Set::reference bitOf(const isa::Instruction &instruction, size_t position) {
    int64_t number = instruction.operands[position].value;
    switch (isa::infoOf(instruction.opcode).operand(position).registerFile()) {
    case isa::RegisterFile::Vector:
      return loaded[number];
    case isa::RegisterFile::Mask:
      return loaded[StepBuilder::maskId(number)];
    default:
      return loaded[StepBuilder::registerCount(function) + number];
    }
  }

  template <class F> bool anyInput(const isa::Instruction &instruction, F counts) {
    for (size_t i = 0; i < instruction.operands.size(); ++i) {
      const isa::OperandInfo &info = isa::infoOf(instruction.opcode).operand(i);
      if (instruction.operands[i].isRegister && !info.isResult() && counts(info.name) &&
          bitOf(instruction, i))
        return true;
    }
    return false;
  }

  bool steers(const isa::Instruction &instruction) {
    return anyInput(instruction, [&](std::string_view name) {
      return isa::infoOf(instruction.opcode).unit == isa::Unit::CONTROL || name == "src" ||
             name == "dst" || name == "stride" || name == "indices";
    });
  }

  void propagate(const isa::Instruction &instruction) {
    Opcode opcode = instruction.opcode;
    const isa::OpcodeInfo &info = isa::infoOf(opcode);
    bool isLoaded = anyInput(instruction, [](std::string_view) { return true; });
    auto slot = [&](size_t position, bool isMask) {
      return loaded[StepBuilder::spillId(instruction.operands[position].value, isMask)];
    };
    if (opcode == Opcode::VSpill || opcode == Opcode::PSpill)
      slot(0, opcode == Opcode::PSpill) = isLoaded;
    else if (opcode == Opcode::VReload || opcode == Opcode::PReload)
      isLoaded = slot(1, opcode == Opcode::PReload);
    else if (opcode == Opcode::Load || info.unit == isa::Unit::LOADSTORE)
      isLoaded = true;
    for (size_t i = 0; i < info.operands.size() && info.operands[i].isResult(); ++i)
      bitOf(instruction, i) = isLoaded;
  }

  void followControl(const isa::Instruction &instruction) {
    if (instruction.opcode == Opcode::Else)
      return std::swap(loaded, open.back().bypass);
    if (instruction.opcode == Opcode::While) {
      open.back().bypass |= loaded;
    } else if (instruction.opcode == Opcode::End) {
      closeBlock();
    } else {
      if (instruction.opcode != Opcode::If)
        loaded |= backEdges.try_emplace(&instruction, loaded.size()).first->second;
      open.push_back({&instruction, loaded});
    }
  }

  void closeBlock() {
    if (auto edge = backEdges.find(open.back().header); edge != backEdges.end()) {
      loopsChanged = loopsChanged || !loaded.is_subset_of(edge->second);
      edge->second |= loaded;
    }
    loaded |= open.back().bypass;
    open.pop_back();
  }

  const isa::Function &function;
  Set loaded;
  std::vector<Block> open;
  /// By loop header.
  std::map<const isa::Instruction *, Set> backEdges;
  bool loopsChanged = false;
};

} // namespace

bool canBeSteeredByData(const isa::Function &function) {
  return Taint(function).reachesAddressOrBranch();
}

bool accessesGlobalMemory(const isa::Function &function) {
  return std::ranges::any_of(function.code, [](const isa::Instruction &instruction) {
    for (size_t i = 0; i < instruction.operands.size(); ++i)
      if (isa::infoOf(instruction.opcode).operand(i).name == "memory")
        return static_cast<isa::Memory>(instruction.operands[i].value) == isa::Memory::gm;
    return false;
  });
}

std::vector<bool> findLaneParameters(const isa::Function &function) {
  std::vector<bool> onlyFillsLanes(function.parameters, true);
  for (const isa::Instruction &instruction : function.code)
    for (size_t i = 0; i < instruction.operands.size(); ++i) {
      const isa::Operand &operand = instruction.operands[i];
      if (operand.isRegister && operand.value < function.parameters &&
          isa::infoOf(instruction.opcode).operand(i).registerFile() == isa::RegisterFile::Scalar &&
          laneScalarPosition(instruction.opcode) != i)
        onlyFillsLanes[operand.value] = false;
    }
  return onlyFillsLanes;
}

} // namespace tlasim::sim
