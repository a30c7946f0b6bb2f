#include "trace/write_finder.h"

#include "check/finding_log.h"

#include <algorithm>

namespace tlasim::sim {

WriteFinder::WriteFinder(const Launch &launch, std::span<const BytesOfTensor> asked)
    : launch(launch), asked(asked) {
  for (const BytesOfTensor &tensor : asked) {
    std::vector<Byte> &bytes = sorted.emplace_back();
    bytes.reserve(tensor.offsets.size());
    for (int64_t offset : tensor.offsets)
      bytes.push_back({offset, bytes.size()});
    if (!std::ranges::is_sorted(tensor.offsets))
      std::ranges::sort(bytes, {}, &Byte::offset);
    found.writerOf.emplace_back(bytes.size(), LastWrites::kNeverWritten);
  }
}

int64_t WriteFinder::hostAddress(int64_t argument) const {
  return reinterpret_cast<intptr_t>(launch.arguments[argument].data.data());
}

void WriteFinder::started(CoreId core, const Operation &operation, const Timing &,
                          const Footprint &footprint) {
  for (const Access &access : footprint) {
    const Box &box = access.box;
    if (box.memory != isa::Memory::gm || access.kind == AccessKind::Read)
      continue;
    for (size_t tensor = 0; tensor < asked.size(); ++tensor) {
      int64_t start =
          hostAddress(box.start.owner()) + box.start.offset() - hostAddress(asked[tensor].argument);
      if (!claim(tensor, start, box))
        continue;
      found.writes.push_back(
          {access.location != isa::kNoLocation ? access.location : operation.location, core.kind(),
           core.index(), start, start + box.extent() - 1,
           box.bytes * box.axes[0].count * box.axes[1].count});
      occasions.push_back(operation.occasion);
    }
  }
}

bool WriteFinder::claim(size_t tensor, int64_t start, const Box &box) {
  const std::vector<Byte> &bytes = sorted[tensor];
  auto first = std::ranges::lower_bound(bytes, start, {}, &Byte::offset);
  auto last = std::ranges::lower_bound(first, bytes.end(), start + box.extent(), {}, &Byte::offset);
  bool claimed = false;
  for (int64_t outer = 0; first != last && outer < box.axes[1].count; ++outer)
    for (int64_t inner = 0; inner < box.axes[0].count; ++inner) {
      int64_t run = start + outer * box.axes[1].stride + inner * box.axes[0].stride;
      for (auto byte = std::ranges::lower_bound(first, last, run, {}, &Byte::offset);
           byte != last && byte->offset < run + box.bytes; ++byte) {
        found.writerOf[tensor][byte->place] = static_cast<int32_t>(found.writes.size());
        claimed = true;
      }
    }
  return claimed;
}

LastWrites WriteFinder::take(const isa::Kernel &kernel) {
  std::vector<isa::LocationId> lines;
  lines.reserve(found.writes.size());
  for (const GlobalWrite &write : found.writes)
    lines.push_back(write.location);
  found.locate = [&kernel, lines = std::move(lines), when = std::move(occasions)](int32_t write) {
    return FindingLog(kernel).locate(lines[write], "", when[write]);
  };
  return std::move(found);
}

} // namespace tlasim::sim
