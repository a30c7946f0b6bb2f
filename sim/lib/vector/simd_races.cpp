#include "vector/simd_races.h"

#include "support/arithmetic.h"

#include <algorithm>
#include <bit>

namespace tlasim::sim {

using isa::AccessClass;
using isa::kBlockBytes;
using isa::kVectorBytes;
using isa::Opcode;

namespace {

/// A load's lanes count as used if they are still in a register half this many events later.
constexpr size_t kWindow = 8192;
/// In a block with so many records, a load replaces the earlier ones of its own instruction.
constexpr size_t kCrowd = 6;

AccessClass classOf(const isa::Instruction &instruction, const RegisterFlow &flow) {
  if (instruction.opcode == Opcode::Load || instruction.opcode == Opcode::Store)
    return instruction.opcode == Opcode::Load ? AccessClass::scalar_load
                                              : AccessClass::scalar_store;
  return flow.results.empty() ? AccessClass::vec_store : AccessClass::vec_load;
}

/// How many of the bytes that an instruction reads fill the first `used` bytes of its results.
int64_t bytesBehind(const isa::Instruction &load, int width, int64_t used) {
  if (load.opcode == Opcode::VLoadPair)
    return 2 * used;
  if (load.opcode == Opcode::VLoadBlocks)
    return used;
  if (load.opcode != Opcode::VLoad)
    return std::numeric_limits<int64_t>::max();
  switch (static_cast<isa::LoadDist>(load.operands[2].value)) {
  case isa::LoadDist::upsample:
  case isa::LoadDist::unpack:
    return roundUp(ceilDiv(used, 2), width);
  case isa::LoadDist::element_to_block:
    return ceilDiv(used, kBlockBytes) * width;
  default:
    return roundUp(used, width);
  }
}

} // namespace

SimdRaces::SimdRaces(const CallContext &context, const isa::Function &function)
    : context(context), function(function), flows(describeFlow(function)) {}

void SimdRaces::start(VectorCall &next) {
  call = &next;
  events.clear();
  runs.clear();
  order = {};
  usedLoads.take();
  pasts.assign(StepBuilder::registerCount(function), {});
  for (int64_t block : touchedBlocks)
    blocks[block].clear();
  touchedBlocks.clear();
  reported.clear();
}

void SimdRaces::enter(const isa::Instruction &instruction, const StepBuilder &builder) {
  if (events.size() == kWindow)
    judge(kWindow / 2, kVectorBytes);
  auto site = static_cast<uint32_t>(&instruction - function.code.data());
  const std::optional<RegisterId> &mask = flows[site].mask;
  const LaneMask *lanes = mask ? builder.known(*mask) : nullptr;
  events.push_back(
      {.site = site, .maskEnd = static_cast<int16_t>(lanes ? lanes->end() : kVectorBytes)});
}

void SimdRaces::add(const Access &access) {
  const Box &box = access.box;
  for (int64_t i = 0; box.memory == isa::Memory::ub && i < box.axes[0].count; ++i) {
    Run run{box.start + i * box.axes[0].stride, box.bytes};
    if (access.overReads)
      run.bytes = std::min(run.bytes, context.checked->roomAfter(box.memory, run.start));
    runs.push_back(run);
    ++events.back().runCount;
    events.back().overReads = access.overReads;
  }
}

void SimdRaces::finish() {
  judge(events.size(), UsedBytes::kUnread);
  call->usedLoads = usedLoads.take();
}

void SimdRaces::judge(size_t count, int usedAtEnd) {
  UsedBytes used(pasts.size(), usedAtEnd);
  for (auto event = events.rbegin(); event != events.rend(); ++event)
    event->used = static_cast<int16_t>(
        used.stepBack(function.code[event->site], flows[event->site], event->maskEnd));
  auto run = runs.begin();
  for (const Event &event : std::span(events).first(count)) {
    judge(event, {run, event.runCount});
    run += event.runCount;
  }
  runs.erase(runs.begin(), run);
  events.erase(events.begin(), events.begin() + static_cast<ptrdiff_t>(count));
}

void SimdRaces::judge(const Event &event, std::span<const Run> itsRuns) {
  const isa::Instruction &instruction = function.code[event.site];
  const RegisterFlow &flow = flows[event.site];
  if (instruction.opcode == Opcode::MemBar)
    return order.barrier(static_cast<AccessClass>(instruction.operands[0].value),
                         static_cast<AccessClass>(instruction.operands[1].value));
  Past past = flow.usesLoadedScalar ? order.after(AccessClass::scalar_load) : Past();
  for (RegisterId input : flow.inputs)
    past.join(pasts[input]);
  if (flow.mask)
    past.join(pasts[*flow.mask]);

  if (!itsRuns.empty()) {
    AccessId id = order.issue(classOf(instruction, flow), past);
    int64_t left = bytesBehind(instruction, flow.width,
                               event.used == UsedBytes::kUnread ? kVectorBytes : event.used);
    for (Run run : itsRuns) {
      run.bytes = std::min(run.bytes, left);
      left -= run.bytes;
      touch(run, id, event.site, past);
      if (event.overReads && run.bytes > 0)
        usedLoads.add(event.site, {{isa::Memory::ub, run.start, run.bytes},
                                   AccessKind::Read,
                                   false,
                                   instruction.location});
    }
    if (id.access == AccessClass::vec_load)
      past.addLoad(id.number);
  }
  for (RegisterId result : flow.results)
    pasts[result] = past;
}

void SimdRaces::touch(Run run, AccessId id, uint32_t site, const Past &past) {
  int64_t end = run.start.offset() + run.bytes;
  blocks.resize(std::max<size_t>(blocks.size(), ceilDiv(end, kBlockBytes)));
  for (int64_t at = run.start.offset(), next = 0; at < end; at = next) {
    int64_t block = at / kBlockBytes;
    next = std::min(end, (block + 1) * kBlockBytes);
    Record now{id, site, ~uint32_t{0} >> (kBlockBytes - (next - at)) << at % kBlockBytes};
    Records &records = blocks[block];
    if (records.empty())
      touchedBlocks.push_back(block);
    size_t kept = 0;
    for (Record old : records) {
      bool isSelf = old.id.access == id.access && old.id.number == id.number;
      if (uint32_t shared = old.bytes & now.bytes; shared != 0 &&
                                                   (isStore(id.access) || isStore(old.id.access)) &&
                                                   !isSelf && !past.holds(old.id)) {
        int first = std::countr_zero(shared);
        report(old, now,
               {isa::Address::of(run.start.owner(), block * kBlockBytes + first),
                std::countr_one(shared >> first)});
      }
      if (isStore(id.access) || (old.site == site && records.size() >= kCrowd))
        old.bytes &= ~now.bytes;
      if (old.bytes != 0)
        records[kept++] = old;
    }
    records.resize(kept, now);
    records.push_back(now);
  }
}

void SimdRaces::report(const Record &earlier, const Record &later, Run shared) {
  InnerRace race{{function.code[earlier.site].location, earlier.id.access},
                 {function.code[later.site].location, later.id.access},
                 {isa::Memory::ub, shared.start, shared.bytes}};
  if (reported.insert({earlier.site, later.site}).second)
    return call->races.push_back(race);
  InnerRace &last = call->races.back();
  if (last.earlier.location == race.earlier.location &&
      last.later.location == race.later.location &&
      last.bytes.start + last.bytes.bytes == shared.start)
    last.bytes.bytes += shared.bytes;
}

} // namespace tlasim::sim
