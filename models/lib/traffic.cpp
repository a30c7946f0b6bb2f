#include "models/traffic.h"

#include "support/arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>

namespace tlasim::models {

namespace {

double ratio(int64_t part, int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

int64_t fetchedBytes(const Chip &chip, const Traffic &traffic) {
  return chip.l2.fillsWholeLines != 0 ? traffic.missedLines * chip.l2.lineBytes : traffic.missBytes;
}

/// Rows that are cut from their start into pieces of one size, with a shorter last one.
struct Cut {
  int64_t rows, rowBytes, alignment;
  int64_t pieceBytes;
  /// A piece that crosses such a boundary is asked for on both sides of it.
  int64_t boundary;
  /// How many stretches between boundaries the rows touch.
  int64_t stretches;
};

/// The conversion to fractals takes no piece larger than the alignment of its rows.
Cut cutForFractals(const Chip &chip, const Traffic &traffic, const isa::op::CopyGmToL1Nd2Nz &copy) {
  int64_t sector = chip.l2.sectorBytes, width = isa::bytesOf(copy.type, copy.columns);
  Cut cut{traffic.rows, traffic.rowBytes, traffic.alignment, 0, sector, traffic.bytes / sector};
  // Only short rows of whole blocks gain from lying back to back.
  if (cut.rows < copy.rows && (width % isa::kBlockBytes != 0 || 2 * width > chip.l2.lineBytes)) {
    cut.rows = copy.rows;
    cut.rowBytes = width;
    cut.alignment = std::gcd(cut.alignment, width);
    cut.stretches += copy.rows - 1;
  }
  cut.pieceBytes = std::max(cut.alignment, sector);
  return cut;
}

} // namespace

Requests requestsOf(const Chip &chip, const Traffic &traffic) {
  if (traffic.bytes == 0)
    return {};
  return {traffic.lines, traffic.bytes,
          chip.l2.fillsWholeLines != 0 ? ratio(traffic.missedLines, traffic.lines)
                                       : ratio(traffic.missBytes, traffic.bytes)};
}

Requests requestsOf(const Chip &chip, const Traffic &traffic, const isa::Command &copy) {
  Requests byLine = requestsOf(chip, traffic);
  if (chip.dma.cutsFromRowStart == 0 || byLine.count == 0)
    return byLine;
  int64_t line = chip.l2.lineBytes;
  Cut cut = copy.opcode == isa::Opcode::CopyGmToL1Nd2Nz
                ? cutForFractals(chip, traffic, copy.as<isa::op::CopyGmToL1Nd2Nz>())
                : Cut{traffic.rows, traffic.rowBytes, traffic.alignment, line, line, traffic.lines};
  int64_t pieces = ceilDiv(cut.rowBytes, cut.pieceBytes), whole = (pieces - 1) * cut.pieceBytes;
  auto last = static_cast<int64_t>(
      std::bit_ceil<uint64_t>(std::max(cut.rowBytes - whole, chip.l2.sectorBytes)));
  // A row off the boundaries is cut at each of them, and between its pieces.
  int64_t count =
      cut.alignment < cut.boundary ? cut.stretches + cut.rows * (pieces - 1) : cut.rows * pieces;
  return {count, count * (whole + last) / pieces, byLine.missed * ratio(byLine.count, count)};
}

Cost withTraffic(const Chip &chip, Cost cost, const Traffic &traffic, const Requests &requests) {
  const RouteTiming &route = chip.route(cost.route);
  auto streaming = static_cast<double>(cost.holdCycles - route.startCycles);
  streaming *= ratio(traffic.bytes, cost.bytes) *
               (1 + (route.unalignedFactor - 1) * ratio(traffic.unalignedRows, traffic.rows));
  cost.holdCycles = route.startCycles + std::llround(streaming);
  if (requests.missed > 0)
    cost.latencyCycles += chip.hbm.latencyCycles;
  return cost;
}

double roundTripOf(const Chip &chip, Route route, const Requests &requests) {
  return static_cast<double>(chip.route(route).latencyCycles) +
         static_cast<double>(chip.hbm.latencyCycles) * requests.missed;
}

double memoryCyclesOf(const Chip &chip, const Traffic &traffic, const Requests &requests) {
  int64_t fetched = fetchedBytes(chip, traffic);
  double hbmBytes = static_cast<double>(fetched) + traffic.missedRows * chip.hbm.rowBytes +
                    traffic.missedUnalignedRows * chip.hbm.unalignedBytes +
                    traffic.writeBackBytes * chip.hbm.writeFactor;
  // A fetched byte reaches its first reader at no further cost. If a later copy is that reader,
  // this one gets the credit.
  auto hitBytes = static_cast<double>(requests.bytes - fetched);
  // Hits queue behind misses, so their times add up. No miss is quicker than a hit.
  return chip.cyclesOfNs(hitBytes / chip.l2.gbPerSecond +
                         hbmBytes / std::min(chip.hbm.gbPerSecond, chip.l2.gbPerSecond));
}

} // namespace tlasim::models
