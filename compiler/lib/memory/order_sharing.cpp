// Gives shared bytes the synchronisation that the kernel's own does not provide.

#include "dialect/index.h"
#include "dialect/tla.h"
#include "memory/pipe_order.h"

#include <bit>

namespace tlasim::compiler {

using namespace mlir;
using isa::Opcode;
using isa::Pipe;

namespace {

class SharingSync {
public:
  explicit SharingSync(ascend::KernelOp kernel) : kernel(kernel), to(kernel.getContext()) {
    for (auto name : kernel.getOps<ascend::SyncNameOp>())
      if (auto flag = dyn_cast<tla::FlagType>(name.getType()))
        usedIds[{flag.getFrom(), flag.getTo()}] |= 1U << name.getId() % isa::kFlagIds;
  }

  /// Makes `later` wait for the work that `earlier` has before the start of the lifetime.
  void insert(const Lifetime &lifetime, Pipe earlier, Pipe later) {
    to.location = lifetime.firstUse->getLoc();
    to.builder.setInsertionPoint(lifetime.start);
    std::optional<Ids> ids = earlier == later ? std::nullopt : idsFor(earlier, later);
    if (!ids) {
      to.emit(Opcode::PipeBarrier, {earlier == later ? later : Pipe::ALL});
      return;
    }
    signal(earlier, later, ids->forth);
    // A flag is one bit, so the answer keeps its next set from coming before this wait.
    signal(later, earlier, ids->back);
  }

private:
  struct Ids {
    int64_t forth, back;
  };

  void signal(Pipe from, Pipe waiter, int64_t id) {
    to.emit(Opcode::SetFlag, {from, waiter, id});
    to.emit(Opcode::WaitFlag, {waiter, from, id});
  }

  /// Empty if the kernel has left none. Ids are named for both cores at once.
  std::optional<Ids> idsFor(Pipe earlier, Pipe later) {
    if (auto known = taken.find({earlier, later}); known != taken.end())
      return known->second;
    Ids ids{std::countr_one(usedIds[{earlier, later}]), std::countr_one(usedIds[{later, earlier}])};
    if (earlier == Pipe::S || later == Pipe::S || std::max(ids.forth, ids.back) >= isa::kFlagIds)
      return std::nullopt;
    name("shared_bytes_free", earlier, later, ids.forth);
    name("shared_bytes_taken", later, earlier, ids.back);
    return taken[{earlier, later}] = ids;
  }

  void name(StringRef text, Pipe from, Pipe waiter, int64_t id) {
    usedIds[{from, waiter}] |= 1U << id;
    OpBuilder(*kernel.getOps<ascend::FunctionOp>().begin())
        .create<ascend::SyncNameOp>(to.location, text,
                                    tla::FlagType::get(kernel.getContext(), from, waiter), id);
  }

  ascend::KernelOp kernel;
  ascend::Emitter to;
  std::map<std::pair<Pipe, Pipe>, uint32_t> usedIds;
  std::map<std::pair<Pipe, Pipe>, Ids> taken;
};

bool shareBytes(Lifetime a, Lifetime b) {
  auto startOf = [](Lifetime &one) { return one.allocation.getAddress().value_or(0); };
  return a.start && b.start && a.memory == b.memory &&
         startOf(a) < startOf(b) + b.allocation.getBytes() &&
         startOf(b) < startOf(a) + a.allocation.getBytes();
}

} // namespace

void orderSharedBytes(ascend::KernelOp kernel, const Lifetimes &lifetimes, isa::Arch arch) {
  const std::vector<Lifetime> &all = lifetimes.byAllocation;
  std::vector<SmallVector<unsigned>> sharers(all.size());
  for (unsigned i = 0; i < all.size(); ++i)
    for (unsigned j = 0; j < i; ++j)
      if (shareBytes(all[i], all[j])) {
        sharers[i].push_back(j);
        sharers[j].push_back(i);
      }
  PipeOrder order(lifetimes, sharers, arch);
  SharingSync sync(kernel);
  for (auto program : kernel.getOps<ascend::FunctionOp>())
    while (std::optional<Overtaking> overtaking = order.findOvertaking(program))
      sync.insert(all[overtaking->allocation], overtaking->earlier, overtaking->later);
}

} // namespace tlasim::compiler
