// Linear scan over structured code. A spilled value is stored after each definition and reloaded
// before each use, and then the scan runs again.

#include "encoding/register_allocation.h"

#include <algorithm>
#include <map>
#include <set>

namespace tlasim::compiler {
namespace {

struct RegisterClass {
  isa::RegisterFile file;
  int size;
  isa::Opcode move, spill, reload;
};

class RegisterAllocator {
public:
  RegisterAllocator(isa::Function &function, const RegisterClass &registers)
      : function(function), registers(registers) {}

  void run() {
    for (isa::Instruction &instruction : function.code)
      forEachRegister(instruction, [&](int64_t &number, bool) {
        firstTemporary = std::max(firstTemporary, number + 1);
      });
    nextTemporary = firstTemporary;
    for (std::set<int64_t> spilled; !(spilled = scan()).empty();)
      insertSpills(spilled);
    for (isa::Instruction &instruction : function.code)
      forEachRegister(instruction, [&](int64_t &number, bool) { number = assigned.at(number); });
    std::erase_if(function.code, [&](const isa::Instruction &instruction) {
      return instruction.opcode == registers.move &&
             instruction.operands[0] == instruction.operands[1];
    });
  }

private:
  /// An instruction reads at twice its index and writes one later, so a result may take the
  /// register of an operand that dies there.
  struct Interval {
    size_t start, end;
    int64_t value;
  };

  template <class Visitor>
  void forEachRegister(isa::Instruction &instruction, Visitor visit) const {
    const isa::OpcodeInfo &info = isa::infoOf(instruction.opcode);
    for (size_t i = 0; i < instruction.operands.size(); ++i)
      if (instruction.operands[i].isRegister && info.operand(i).registerFile() == registers.file)
        visit(instruction.operands[i].value, info.operand(i).isResult());
  }

  /// In the order of their starts.
  std::vector<Interval> findIntervals() {
    std::map<int64_t, Interval> byValue;
    std::vector<size_t> open;
    for (size_t index = 0; index < function.code.size(); ++index) {
      isa::Instruction &instruction = function.code[index];
      forEachRegister(instruction, [&](int64_t &value, bool isResult) {
        size_t at = 2 * index + (isResult ? 1 : 0);
        Interval &interval = byValue.try_emplace(value, Interval{at, at, value}).first->second;
        interval = {std::min(interval.start, at), std::max(interval.end, at), value};
      });
      using enum isa::Opcode;
      if (instruction.opcode == For || instruction.opcode == Loop || instruction.opcode == If)
        open.push_back(index);
      if (instruction.opcode != End)
        continue;
      // What enters a loop and is used there must last for the next round.
      size_t header = open.back();
      open.pop_back();
      for (auto &[value, interval] : byValue)
        if (function.code[header].opcode != If && interval.start < 2 * header &&
            interval.end > 2 * header)
          interval.end = 2 * index;
    }
    std::vector<Interval> intervals;
    intervals.reserve(byValue.size());
    for (const auto &[value, interval] : byValue)
      intervals.push_back(interval);
    std::ranges::sort(intervals, {}, [](const Interval &i) { return std::pair(i.start, i.value); });
    return intervals;
  }

  /// Assigns registers, and gives the values that found none.
  std::set<int64_t> scan() {
    std::set<int64_t> spilled;
    std::vector<std::optional<Interval>> holders(registers.size);
    auto evictionRank = [&](const std::optional<Interval> &held) {
      return held->value < firstTemporary ? held->end : 0;
    };
    for (const Interval &interval : findIntervals()) {
      auto holder = std::ranges::find_if(
          holders, [&](const auto &held) { return !held || held->end < interval.start; });
      if (holder == holders.end()) {
        holder = std::ranges::max_element(holders, {}, evictionRank);
        bool evicts = evictionRank(*holder) > evictionRank(interval);
        spilled.insert(evicts ? (*holder)->value : interval.value);
        if (!evicts)
          continue;
      }
      *holder = interval;
      assigned[interval.value] = holder - holders.begin();
    }
    return spilled;
  }

  /// The instructions that make a value from constants alone, and so can be run again for it.
  std::map<int64_t, isa::Instruction> findRepeatable(const std::set<int64_t> &spilled) {
    std::map<int64_t, isa::Instruction> repeatable;
    std::set<int64_t> defined;
    for (isa::Instruction &instruction : function.code)
      forEachRegister(instruction, [&](int64_t &value, bool isResult) {
        if (!isResult || !spilled.contains(value))
          return;
        if (!defined.insert(value).second)
          repeatable.erase(value);
        else if (isa::infoOf(instruction.opcode).unit == isa::Unit::LANES &&
                 std::ranges::count(instruction.operands, true, &isa::Operand::isRegister) == 1)
          repeatable.emplace(value, instruction);
      });
    return repeatable;
  }

  void insertSpills(const std::set<int64_t> &spilled) {
    using isa::Operand;
    std::map<int64_t, isa::Instruction> repeatable = findRepeatable(spilled);
    std::map<int64_t, Operand> slots;
    for (int64_t value : spilled)
      if (!repeatable.contains(value))
        slots[value] = Operand::immediate(function.spillSlots++);

    std::vector<isa::Instruction> code;
    for (isa::Instruction &instruction : function.code) {
      std::vector<isa::Instruction> stores;
      bool isRepeatedAtUses = false;
      forEachRegister(instruction, [&](int64_t &value, bool isResult) {
        if (!spilled.contains(value))
          return;
        Operand temporary = Operand::reg(nextTemporary++);
        if (repeatable.contains(value) && isResult) {
          isRepeatedAtUses = true;
        } else if (repeatable.contains(value)) {
          code.push_back(repeatable.at(value));
          code.back().operands[0] = temporary;
        } else if (isResult) {
          stores.push_back({registers.spill, {slots.at(value), temporary}, instruction.location});
        } else {
          code.push_back({registers.reload, {temporary, slots.at(value)}, instruction.location});
        }
        value = temporary.value;
      });
      if (!isRepeatedAtUses)
        code.push_back(std::move(instruction));
      code.insert(code.end(), stores.begin(), stores.end());
    }
    function.code = std::move(code);
  }

  isa::Function &function;
  RegisterClass registers;
  std::map<int64_t, int64_t> assigned;
  /// Values from here on carry a spilled one to or from one instruction, and are never spilled.
  int64_t firstTemporary = 0;
  int64_t nextTemporary = 0;
};

} // namespace

void allocateRegisters(isa::Function &function) {
  using enum isa::Opcode;
  RegisterAllocator(function, {isa::RegisterFile::Mask, isa::kMaskRegisters, PMov, PSpill, PReload})
      .run();
  RegisterAllocator(function,
                    {isa::RegisterFile::Vector, isa::kVectorRegisters, VMov, VSpill, VReload})
      .run();
}

} // namespace tlasim::compiler
