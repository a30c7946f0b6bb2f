#include "chip/host_runs.h"

#include <algorithm>
#include <numeric>

namespace tlasim::sim {

int64_t hostAddressOf(const Box &box, const CoreMemory &memory) {
  bool isOfPartner = box.memory == isa::Memory::ub && !memory.clusterUb[0].empty();
  return reinterpret_cast<intptr_t>(isOfPartner
                                        ? memory.clusterUb[box.subBlock].data() + box.start.offset()
                                        : memory.at(box.memory, box.start));
}

HostRuns::HostRuns(const Box &box, const CoreMemory &memory)
    : begin(hostAddressOf(box, memory)), end(begin + box.extent()) {
  auto strideOf = [](const Box::Axis &axis) { return axis.count > 1 ? axis.stride : 0; };
  const Box::Axis &widest = box.axes[strideOf(box.axes[0]) > strideOf(box.axes[1]) ? 0 : 1];
  stride = strideOf(widest);
  bytes = box.extent() - (widest.count - 1) * stride;
  if (bytes >= stride) {
    bytes = box.extent();
    stride = 0;
  }
}

bool HostRuns::mayOverlap(const HostRuns &other) const {
  if (begin >= other.end || other.begin >= end)
    return false;
  int64_t period = stride == other.stride ? stride : std::gcd(stride, other.stride);
  if (period == 0)
    return true;
  int64_t phase = (other.begin - begin) % period;
  phase += phase < 0 ? period : 0;
  return phase < bytes || phase + other.bytes > period;
}

bool HostRuns::covers(const HostRuns &other) const {
  if (other.begin < begin || end < other.end)
    return false;
  return stride == 0 || *this == other ||
         (other.stride % stride == 0 && (other.begin - begin) % stride + other.bytes <= bytes);
}

HostRun HostRuns::runFrom(int64_t address) const {
  if (stride == 0)
    return {address, end};
  int64_t start = address - (address - begin) % stride;
  if (address < start + bytes)
    return {address, start + bytes};
  return {start + stride, start + stride + bytes};
}

std::optional<HostRun> HostRuns::firstShared(const HostRuns &other, int64_t from) const {
  int64_t stop = std::min(end, other.end);
  for (from = std::max({from, begin, other.begin}); from < stop;) {
    HostRun ours = runFrom(from), theirs = other.runFrom(ours.begin);
    from = theirs.begin;
    if (from < std::min(ours.end, stop))
      return HostRun{from, std::min(ours.end, theirs.end)};
  }
  return std::nullopt;
}

} // namespace tlasim::sim
