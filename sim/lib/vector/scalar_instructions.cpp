#include "vector/scalar_instructions.h"

#include "budget/budget.h"
#include "defined/core_shadow.h"
#include "isa/scalar.h"
#include "sim/fault.h"

#include <fmt/core.h>

#include <cstring>

namespace tlasim::sim {

void accessElement(const isa::Command &command, Interpreter &interpreter, AccessLog &log,
                   const CoreMemory &memory) {
  if (command.opcode == isa::Opcode::Store) {
    auto store = command.as<isa::op::Store>();
    log.requireAligned(store.dst, isa::bytesOf(store.type));
    log.addStore({store.memory, store.dst, isa::bytesOf(store.type)}, &store.value, memory);
    std::memcpy(memory.at(store.memory, store.dst), &store.value, isa::bytesOf(store.type));
    if (memory.shadow != nullptr)
      memory.shadow->store(store, log.instruction().location, interpreter.marks.operands().mark);
    return;
  }
  auto load = command.as<isa::op::Load>();
  log.requireAligned(load.src, isa::bytesOf(load.type));
  log.add({load.memory, load.src, isa::bytesOf(load.type)}, AccessKind::Read);
  uint64_t bits = 0;
  std::memcpy(&bits, memory.at(load.memory, load.src), isa::bytesOf(load.type));
  interpreter.setRegister(load.dst, isa::toRegister(load.type, bits));
  if (CoreShadow *shadow = memory.shadow)
    interpreter.marks.set(load.dst, shadow->load(load, log.instruction().location),
                          shadow->escapes);
}

void recordPrint(const Interpreter &interpreter, VectorCall &call) {
  if (call.prints.size() == kMaxPrints)
    throw Fault(traces::FindingKind::operand,
                fmt::format("a launch may print {} times", kMaxPrints));
  std::vector<int64_t> &record = call.prints.emplace_back();
  interpreter.readRest(record);
  record.insert(record.begin(), interpreter.command().as<isa::op::Print>().format);
}

} // namespace tlasim::sim
