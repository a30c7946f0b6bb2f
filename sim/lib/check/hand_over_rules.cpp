#include "check/hand_over_rules.h"

#include "check/wording.h"
#include "chip/pipe_buffer.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlasim::sim {

using isa::Memory;
using isa::Opcode;
using isa::RecordField;

void HandOverRules::dispatched(const Operation &operation) {
  Opcode opcode = operation.command.opcode;
  if (opcode == Opcode::Store)
    return store(operation);
  if (operation.pipe != isa::Pipe::MTE2 || operation.isSync || opcode == Opcode::FillL1)
    return;
  isa::Address source = operation.command.as<isa::op::CopyGmToL1>().src;
  for (Parcel &parcel : underWay[operation.occasion.core.number()])
    if (parcel.staged == source)
      parcel.fetch = std::min(parcel.fetch, operation.sequence);
}

void HandOverRules::store(const Operation &operation) {
  auto word = operation.command.as<isa::op::Store>();
  if (word.memory != Memory::gm || !isInPipeBuffer(kernel, word.dst))
    return;
  CoreId sender = operation.occasion.core;
  Record &record = records[sender.number()];
  size_t index = static_cast<size_t>(word.dst.offset()) / sizeof(int64_t) % record.size();
  record[index] = word.value;
  auto field = static_cast<RecordField>(index);
  if (field == RecordField::DstStride)
    send(record, operation);
  if (field != RecordField::Flag || word.value == 0)
    return;
  for (int slot = 0; slot < kCoresPerCluster; ++slot)
    for (Parcel &parcel : underWay[CoreId{sender.cluster, slot}.number()])
      parcel.isAnnounced |= parcel.copy.occasion.core == sender;
}

void HandOverRules::send(const Record &record, const Operation &operation) {
  using enum RecordField;
  auto field = [&](RecordField which) { return record[static_cast<size_t>(which)]; };
  // What lies outside these bounds is a fault of the copy itself.
  auto isPlausible = [&](RecordField which) { return field(which) >= 0 && field(which) < 1 << 21; };
  if (!std::ranges::all_of(std::array{Rows, Bytes, DstStride}, isPlausible) || field(Rows) == 0 ||
      field(Bytes) == 0)
    return;
  CoreId sender = operation.occasion.core;
  Box rows{sender.isCube() ? Memory::ub : Memory::l1, isa::Address(field(Dst)), field(Bytes)};
  rows.axes[0] = {field(Rows), field(DstStride)};
  Box fractals{rows.memory, rows.start, field(Rows) * isa::kBlockBytes};
  fractals.axes[0] = {ceilDiv(field(Bytes), isa::kBlockBytes), field(DstStride)};
  if (field(FirstSrc) != 0)
    add({sender.cluster, sender.isCube() ? 1 : 0}, rows, isa::Address(field(FirstSrc)), operation);
  if (field(SecondSrc) != 0)
    add({sender.cluster, sender.isCube() ? 2 : 0}, sender.isCube() ? rows : fractals,
        isa::Address(field(SecondSrc)), operation);
}

void HandOverRules::add(CoreId receiver, const Box &destination, isa::Address staged,
                        const Operation &copy) {
  HostRuns runs(destination, memories.of(receiver));
  std::vector<Parcel> &parcels = underWay[receiver.number()];
  std::erase_if(parcels, [&](const Parcel &earlier) {
    if (earlier.copy.occasion.block != copy.occasion.block)
      return true;
    if (!earlier.runs.mayOverlap(runs) || !earlier.runs.firstShared(runs))
      return false;
    if (!earlier.isAnnounced && earlier.copy.occasion.core == copy.occasion.core)
      report(earlier, copy, true);
    return true;
  });
  parcels.push_back({destination, runs, staged, {copy.location, copy.occasion}});
}

void HandOverRules::started(const Operation &operation, const Footprint &footprint,
                            const Ordering &order) {
  CoreId core = operation.occasion.core;
  std::vector<Parcel> &parcels = underWay[core.number()];
  if (parcels.empty())
    return;
  if (std::ranges::any_of(footprint, [&](const Access &access) {
        return access.box.memory == Memory::gm && isInPipeBuffer(kernel, access.box.start);
      })) {
    std::erase_if(parcels, [&](const Parcel &one) { return one.fetch == operation.sequence; });
    return;
  }
  for (const Parcel &parcel : parcels) {
    const Occasion &sent = parcel.copy.occasion;
    if (operation.sequence > parcel.fetch || sent.block != operation.occasion.block ||
        !order.clockOf(core, operation.pipe).knows({sent.core, laneOf(sent.pipe), sent.sequence}))
      continue;
    for (const Access &access : footprint)
      if (access.box.memory == parcel.destination.memory &&
          access.box.start.owner() == parcel.destination.start.owner())
        forEachRow(access.box, [&](const Box &row) {
          if (parcel.runs.firstShared(HostRuns(row, memories.of(core))))
            report(parcel, operation, false);
        });
  }
}

void HandOverRules::report(const Parcel &parcel, const Operation &early, bool isCopy) {
  traces::Finding *finding = findings.report({traces::FindingKind::race, traces::Severity::error,
                                              early.location, parcel.copy.location, -1});
  if (finding == nullptr)
    return;
  finding->message = fmt::format(
      "{} are {} before they are handed over: on the Ascend 910B a copy between cores goes through "
      "global memory, and lands only when its receiver waits for it",
      nameBytes(parcel.destination, kernel, *finding), isCopy ? "written again" : "used");
  finding->locations = {
      findings.locate(early.location, isCopy ? "writes them again" : "uses them", early.occasion),
      findings.locate(parcel.copy.location, "sends them", parcel.copy.occasion)};
  finding->fix = fmt::format(
      "after the copy, set a cross-core flag of mode 2 on {}, and wait for it on the other core{}",
      pipeInPython(parcel.copy.occasion.core.isCube() ? isa::Pipe::FIX : isa::Pipe::MTE3),
      isCopy ? "; or leave the first copy out" : "");
}

} // namespace tlasim::sim
