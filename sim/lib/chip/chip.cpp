#include "chip/chip.h"

#include <algorithm>
#include <cmath>

namespace tlasim::sim {

namespace {

/// A kernel that reads no argument touches no global memory, and starts as fast as it is launched.
bool startsCold(const Run &run) {
  const Launch &launch = run.launch;
  if (launch.l2 == traces::L2State::warm ||
      (launch.l2 == traces::L2State::keep && !launch.l2Contents.empty()))
    return false;
  return std::ranges::any_of(run.kernel.functions, [](const isa::Function &function) {
    return std::ranges::count(function.code, isa::Opcode::Arg, &isa::Instruction::opcode) > 0;
  });
}

} // namespace

Cluster::Cluster(const sc_core::sc_module_name &name, std::span<const CoreId> used, Run &run,
                 SharedParts shared)
    : sc_module(name) {
  constexpr std::array<const char *, kCoresPerCluster> names{"aic", "aiv0", "aiv1"};
  for (CoreId id : used)
    cores[id.slot] = std::make_unique<Core>(names[id.slot], id, run, shared);
}

Chip::Chip(const sc_core::sc_module_name &name, Session &session, Run &run)
    : Process(name, session, kRanks - 1), run(run), globalMemory("gm", run),
      crossFlags(run.chip, run.crossWiring), seats(run.placement.seats),
      coldStartNs(startsCold(run) ? run.chip.coldStartNs : 0) {
  std::vector<std::vector<CoreId>> used(run.placement.clusters);
  for (int seat = 0; seat < run.placement.seats; ++seat)
    for (CoreId id : run.placement.coresOf(seat))
      used[id.cluster].push_back(id);
  for (const std::vector<CoreId> &ids : used)
    clusters.push_back(
        std::make_unique<Cluster>(("cluster" + std::to_string(clusters.size())).c_str(), ids, run,
                                  SharedParts{session, globalMemory, crossFlags, usedCores}));

  for (int number = 0; number < run.placement.seats; ++number) {
    Seat &seat = seats[number];
    seat.block = number;
    for (CoreId id : run.placement.coresOf(number)) {
      Core *core = seat.cores.emplace_back(clusters[id.cluster]->cores[id.slot].get());
      usedCores.push_back(core);
      core->onBlockEnd = [this, &seat](Cycle time) { endBlock(seat, time); };
    }
  }
  wakeAt(0);
}

void Chip::activate() {
  for (Seat &seat : seats)
    startBlock(seat);
}

void Chip::startBlock(Seat &seat) {
  const auto &launch = !run.placement.usesCube    ? run.chip.vectorLaunch
                       : run.placement.usesVector ? run.chip.mixedLaunch
                                                  : run.chip.cubeLaunch;
  int64_t lastOfGroup = roundUp(seat.block + 1, run.kernel.clusterBlocks()) - 1;
  double afterFirstNs = std::max(lastOfGroup * launch.nextNs, coldStartNs);
  Cycle launched = std::llround(run.chip.cyclesOfNs(launch.firstNs + afterFirstNs));
  seat.busyCores = seat.cores.size();
  for (Core *core : seat.cores)
    core->startBlock(seat.block, std::max(launched, seat.freeAt));
}

void Chip::endBlock(Seat &seat, Cycle time) {
  seat.freeAt = std::max(seat.freeAt, time);
  if (--seat.busyCores > 0)
    return;
  ++finishedBlocks;
  seat.block += std::ssize(seats);
  if (seat.block >= run.launch.blockCount)
    return;
  // The blocks of a kernel's `cluster_dims` start together, once all their seats are free.
  int64_t size = run.kernel.clusterBlocks();
  std::span group = std::span(seats).subspan((&seat - seats.data()) / size * size, size);
  if (std::ranges::any_of(group, &Seat::busyCores))
    return;
  Cycle allFree = std::ranges::max_element(group, {}, &Seat::freeAt)->freeAt;
  for (Seat &member : group) {
    member.freeAt = allFree;
    startBlock(member);
  }
}

double Chip::progress() const {
  auto blocks = static_cast<double>(finishedBlocks);
  for (const Seat &seat : seats)
    for (const Core *core : seat.cores)
      blocks += seat.busyCores > 0 ? core->scalar.progress() / std::ssize(seat.cores) : 0;
  return blocks / run.launch.blockCount;
}

Cycle Chip::lastCycle() const {
  Cycle last = hasFinished() ? 0 : now();
  for (const Core *core : cores())
    for (const std::unique_ptr<Pipe> &pipe : core->pipes)
      last = std::max(last, pipe ? pipe->finishedAt() : 0);
  return last;
}

} // namespace tlasim::sim
