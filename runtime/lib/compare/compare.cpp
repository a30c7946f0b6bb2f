#include "compare/pairing.h"
#include "sim/last_writes.h"

#include <algorithm>
#include <deque>
#include <set>
#include <tuple>

namespace tlasim::runtime {
namespace {

constexpr size_t kListedMismatches = 32, kListedTiles = 64, kListedStretches = 256;
constexpr int64_t kMapRows = 24, kMapColumns = 64;
constexpr int64_t kFixedTileSide = 128;

/// A row is a line along the last axis, or of a flat array one register's worth.
int64_t rowLengthOf(const Pairing &pairing) {
  return pairing.shape.size() > 1 ? pairing.shape.back()
                                  : std::min(pairing.count, isa::lanesOf(pairing.type));
}

Spread spreadOf(const std::vector<int64_t> &counts) {
  Spread spread{std::ssize(counts)};
  for (int64_t at = 0; at < spread.extent; ++at) {
    if (counts[at] == 0)
      continue;
    ++spread.affected;
    if (!spread.stretches.empty() && spread.stretches.back().last == at - 1) {
      spread.stretches.back().last = at;
      spread.stretches.back().mismatches += counts[at];
    } else if (spread.stretches.size() < kListedStretches) {
      spread.stretches.push_back({at, at, counts[at]});
    }
  }
  return spread;
}

void groupByPosition(const Pairing &pairing, std::span<const int64_t> places,
                     TensorComparison &result) {
  int64_t width = rowLengthOf(pairing), height = ceilDiv(pairing.count, width);
  int64_t laneCount = std::min(width, isa::lanesOf(pairing.type));
  std::vector<int64_t> rows(height), columns(width), lanes(laneCount);
  MismatchMap &map = result.map;
  map.cellRows = ceilDiv(height, kMapRows);
  map.cellColumns = ceilDiv(width, kMapColumns);
  map.cells.assign(ceilDiv(height, map.cellRows),
                   std::vector<int64_t>(ceilDiv(width, map.cellColumns)));
  for (int64_t place : places) {
    int64_t row = place / width, column = place % width;
    ++rows[row];
    ++columns[column];
    ++lanes[column % laneCount];
    ++map.cells[row / map.cellRows][column / map.cellColumns];
  }
  result.rows = spreadOf(rows);
  result.columns = spreadOf(columns);
  result.lanes = spreadOf(lanes);
}

/// Grows a tile that no write describes, to hold one more mismatch.
void include(TileMismatches &tile, const Index &index) {
  if (tile.mismatches++ == 0)
    tile.first = tile.last = index;
  for (size_t axis = 0; axis < index.size(); ++axis) {
    tile.first[axis] = std::min(tile.first[axis], index[axis]);
    tile.last[axis] = std::max(tile.last[axis], index[axis]);
  }
}

void keepWorstTiles(std::vector<TileMismatches> &tiles) {
  std::ranges::sort(tiles, [](const TileMismatches &a, const TileMismatches &b) {
    return std::tie(b.mismatches, a.first) < std::tie(a.mismatches, b.first);
  });
  tiles.resize(std::min(tiles.size(), kListedTiles));
}

void groupByFixedTile(const Pairing &pairing, std::span<const int64_t> places,
                      TensorComparison &result) {
  int64_t width = rowLengthOf(pairing);
  std::map<std::pair<int64_t, int64_t>, TileMismatches> tiles;
  for (int64_t place : places)
    include(tiles[{place / width / kFixedTileSide, place % width / kFixedTileSide}],
            pairing.indexAt(place));
  for (auto &[square, tile] : tiles)
    result.tiles.push_back(std::move(tile));
  result.tileCount = std::ssize(tiles);
  keepWorstTiles(result.tiles);
}

struct WriteTally {
  int32_t write = 0;
  int64_t mismatches = 0;
};

void groupByLine(const sim::LastWrites &found, std::span<const WriteTally> tallies,
                 TensorComparison &result) {
  std::map<isa::LocationId, size_t> lineIndex;
  std::vector<std::set<std::pair<isa::FunctionKind, int>>> cores;
  for (const WriteTally &tally : tallies) {
    const sim::GlobalWrite &write = found.writes[tally.write];
    auto [entry, isNew] = lineIndex.try_emplace(write.location, result.lines.size());
    if (isNew) {
      result.lines.push_back({found.locate(tally.write)});
      cores.emplace_back();
    }
    LineMismatches &line = result.lines[entry->second];
    line.mismatches += tally.mismatches;
    ++line.tiles;
    if (cores[entry->second].emplace(write.coreKind, write.core).second)
      line.cores.push_back(found.locate(tally.write).core);
  }
  for (LineMismatches &line : result.lines)
    std::ranges::sort(line.cores, {},
                      [](const std::string &core) { return std::pair(core.size(), core); });
  std::ranges::sort(result.lines, {}, [](const LineMismatches &group) {
    return std::pair(-group.mismatches, group.line.line);
  });
}

void groupByWrite(const Pairing &pairing, std::span<const int64_t> places,
                  const sim::LastWrites &found, std::span<const int32_t> writers,
                  TensorComparison &result) {
  std::vector<WriteTally> tallies;
  std::vector<int32_t> tallyOf(found.writes.size(), -1);
  TileMismatches unwritten;
  for (size_t i = 0; i < places.size(); ++i) {
    int32_t write = writers[i];
    if (write == sim::LastWrites::kNeverWritten) {
      include(unwritten, pairing.indexAt(places[i]));
      continue;
    }
    if (i < result.first.size())
      result.first[i].writer = found.locate(write);
    if (tallyOf[write] < 0) {
      tallyOf[write] = static_cast<int32_t>(tallies.size());
      tallies.push_back({write});
    }
    ++tallies[tallyOf[write]].mismatches;
  }
  groupByLine(found, tallies, result);
  result.knowsWriters = true;
  result.neverWritten = unwritten.mismatches;
  result.tileCount = std::ssize(tallies) + (unwritten.mismatches > 0 ? 1 : 0);
  if (unwritten.mismatches > 0)
    result.tiles.push_back(std::move(unwritten));
  std::ranges::sort(tallies, {}, [&](const WriteTally &tally) {
    return std::pair(-tally.mismatches, found.writes[tally.write].firstByte);
  });
  tallies.resize(std::min(tallies.size(), kListedTiles));
  for (const WriteTally &tally : tallies) {
    const sim::GlobalWrite &write = found.writes[tally.write];
    result.tiles.push_back({pairing.indexAt(pairing.placeOf(write.firstByte)),
                            pairing.indexAt(pairing.placeOf(write.lastByte)), tally.mismatches,
                            ceilDiv(write.bytes, isa::bytesOf(pairing.type)),
                            found.locate(tally.write)});
  }
  keepWorstTiles(result.tiles);
}

} // namespace

int64_t Comparison::mismatches() const {
  int64_t total = 0;
  for (const TensorComparison &tensor : tensors)
    total += tensor.mismatches;
  return total;
}

Comparison compare(const isa::Kernel &kernel, const Launch &launch,
                   std::span<const Expectation> expectations, const Tolerances &tolerances,
                   const sim::Recording *recording, const std::function<bool()> &interrupted) {
  Comparison comparison;
  std::deque<Pairing> pairings;
  std::vector<std::vector<int64_t>> places;
  std::vector<sim::BytesOfTensor> asked;
  for (const Expectation &expectation : expectations) {
    const isa::Argument &declared = kernel.arguments[expectation.argument];
    const Pairing &pairing =
        pairings.emplace_back(launch.arguments[expectation.argument], declared.name, expectation);
    comparison.tensors.push_back({declared.name, declared.type, pairing.shape});
    places.push_back(findMismatches(pairing, tolerances, comparison.tensors.back()));
    asked.push_back({static_cast<int64_t>(expectation.argument)});
    for (int64_t place : places.back())
      asked.back().offsets.push_back(pairing.byteAt(place));
  }
  std::optional<sim::LastWrites> found;
  if (recording != nullptr && comparison.mismatches() > 0)
    found = sim::findLastWrites(kernel, *recording, asked, interrupted);
  for (size_t i = 0; i < pairings.size(); ++i) {
    TensorComparison &result = comparison.tensors[i];
    if (result.mismatches == 0)
      continue;
    for (int64_t place : std::span(places[i]).first(std::min(places[i].size(), kListedMismatches)))
      result.first.push_back(differenceAt(pairings[i], place));
    groupByPosition(pairings[i], places[i], result);
    if (found)
      groupByWrite(pairings[i], places[i], *found, found->writerOf[i], result);
    else
      groupByFixedTile(pairings[i], places[i], result);
  }
  return comparison;
}

} // namespace tlasim::runtime
