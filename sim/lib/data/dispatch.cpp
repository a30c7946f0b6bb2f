#include "data/decode.h"
#include "sim/execute.h"
#include "sim/footprint.h"
#include "ub/ub_instruction.h"

#include <algorithm>

namespace tlasim::sim {
namespace {

namespace op = isa::op;
using isa::Opcode;

constexpr int64_t kMaxPrintedElements = int64_t{1} << 40;

} // namespace

Footprint footprintOf(const isa::Command &command) {
  if (isa::isUbToUb(command.opcode))
    return ubFootprint(command);
  FootprintBuilder out(command.opcode);
  if (command.opcode == Opcode::Load) {
    auto load = command.as<op::Load>();
    out.read({load.memory, load.src, bytesOf(load.type)});
  } else if (command.opcode == Opcode::Store) {
    auto store = command.as<op::Store>();
    out.write({store.memory, store.dst, bytesOf(store.type)});
  } else if (command.opcode == Opcode::PrintTensor) {
    auto print = command.as<op::PrintTensor>();
    out.limit(print.count, kMaxPrintedElements, "elements");
    out.read({print.memory, print.src, bytesOf(print.type, std::max<int64_t>(print.count, 0))});
  } else {
    decode(command, [&](const auto &instruction) { describe(instruction, out); });
  }
  return out.take();
}

void execute(const isa::Command &command, const CoreMemory &memory) {
  if (isa::isUbToUb(command.opcode))
    return executeUb(command, memory);
  decode(command, [&](const auto &instruction) { run(instruction, memory); });
}

} // namespace tlasim::sim
