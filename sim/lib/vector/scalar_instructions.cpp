#include "vector/scalar_instructions.h"

#include "defined/core_shadow.h"
#include "isa/scalar.h"
#include "sim/fault.h"

#include <fmt/core.h>

#include <cstring>

namespace tlasim::sim {
namespace {

void logElement(AccessLog &log, isa::Memory memory, isa::Address address, isa::DType type,
                AccessKind kind) {
  log.requireAligned(address, isa::bytesOf(type));
  log.add({memory, address, isa::bytesOf(type)}, kind);
}

} // namespace

void accessElement(const isa::Command &command, Interpreter &interpreter, AccessLog &log,
                   const CoreMemory &memory) {
  if (command.opcode == isa::Opcode::Store) {
    auto store = command.as<isa::op::Store>();
    logElement(log, store.memory, store.dst, store.type, AccessKind::Write);
    std::memcpy(memory.at(store.memory, store.dst), &store.value, isa::bytesOf(store.type));
    if (memory.shadow != nullptr)
      memory.shadow->store(store, log.instruction().location, interpreter.marks.operands().mark);
    return;
  }
  auto load = command.as<isa::op::Load>();
  logElement(log, load.memory, load.src, load.type, AccessKind::Read);
  uint64_t bits = 0;
  std::memcpy(&bits, memory.at(load.memory, load.src), isa::bytesOf(load.type));
  interpreter.setRegister(load.dst, isa::toRegister(load.type, bits));
  if (CoreShadow *shadow = memory.shadow)
    interpreter.marks.set(load.dst, shadow->load(load, log.instruction().location),
                          shadow->escapes);
}

void recordPrint(const Interpreter &interpreter, VectorCall &call) {
  constexpr size_t kMaxPrints = 1 << 18;
  if (call.prints.size() == kMaxPrints)
    throw Fault(traces::FindingKind::operand,
                fmt::format("one call of a vector function may print {} times", kMaxPrints));
  std::vector<int64_t> &record = call.prints.emplace_back();
  interpreter.readRest(record);
  record.insert(record.begin(), interpreter.command().as<isa::op::Print>().format);
}

} // namespace tlasim::sim
