#include "target910b/flag_pool.h"

#include "dialect/tla.h"

#include <bit>

namespace tlasim::compiler::a2 {

using namespace mlir;

FlagPool::FlagPool(ascend::FunctionOp program) : program(program) {
  for (auto name : program->getBlock()->getOps<ascend::SyncNameOp>())
    if (auto flag = dyn_cast<tla::FlagType>(name.getType()))
      used[{flag.getFrom(), flag.getTo()}] |= 1U << name.getId();
  for (InstructionOp set : findAll(program, {Opcode::SetFlag}))
    for (int64_t id : possibleIds(inputOf(set, "id"), 0))
      used[{enumOf<Pipe>(set, "pipe"), enumOf<Pipe>(set, "to")}] |= 1U << (id % isa::kFlagIds);
}

int FlagPool::freeIds(Pipe from, Pipe to) {
  // Of a cube core's pipes, only MTE2 has flags both to and from the scalar unit.
  bool isCube = program.getKind() == StringRef(nameOf(isa::FunctionKind::cube));
  if (isCube && std::min(from, to) == Pipe::S && std::max(from, to) != Pipe::MTE2)
    return 0;
  return isa::kFlagIds - std::popcount(used[{from, to}]);
}

std::optional<int64_t> FlagPool::take(Pipe from, Pipe to, const Twine &name, int spare) {
  if (freeIds(from, to) <= spare)
    return std::nullopt;
  uint32_t &ids = used[{from, to}];
  int id = std::countr_one(ids);
  ids |= 1U << id;
  OpBuilder(program).create<ascend::SyncNameOp>(
      program.getLoc(), name.str(), tla::FlagType::get(program.getContext(), from, to), id);
  return id;
}

void FlagPool::order(Rewriter &out, Pipe from, Pipe to) {
  if (from == to) {
    if (to != Pipe::S)
      out.emit(Opcode::PipeBarrier, {to});
    return;
  }
  auto [entry, isNew] = channels.try_emplace({from, to});
  Channel &channel = entry->second;
  // The scalar unit has passed its wait before it dispatches the next set.
  bool needsAnswer = to != Pipe::S;
  if (isNew && freeIds(from, to) > 0 && (!needsAnswer || freeIds(to, from) > 0)) {
    channel.signal = take(from, to, "compiler.order");
    channel.answer = needsAnswer ? take(to, from, "compiler.answer") : std::nullopt;
  }
  if (!channel.signal) {
    out.emit(Opcode::PipeBarrier, {Pipe::ALL});
    return;
  }
  if (channel.answer)
    out.emit(Opcode::WaitFlag, {from, to, *channel.answer});
  out.emit(Opcode::SetFlag, {from, to, *channel.signal});
  out.emit(Opcode::WaitFlag, {to, from, *channel.signal});
  if (channel.answer)
    out.emit(Opcode::SetFlag, {to, from, *channel.answer});
}

void FlagPool::moveToEnd(Rewriter &out) { out.moveBefore(&program.getBody()->back()); }

void FlagPool::finish() {
  Rewriter out(program.getContext());
  std::vector<InstructionOp> grids = findAll(program, {Opcode::Grid});
  for (const auto &[pair, channel] : channels) {
    if (!channel.answer)
      continue;
    auto [from, to] = pair;
    if (grids.empty())
      out.moveBefore(&program.getBody()->front());
    else
      out.moveAfter(grids.back());
    out.location = program.getLoc();
    out.emit(Opcode::SetFlag, {to, from, *channel.answer});
    moveToEnd(out);
    out.emit(Opcode::WaitFlag, {from, to, *channel.answer});
  }
}

} // namespace tlasim::compiler::a2
