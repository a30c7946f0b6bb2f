#include "chip/l2_cache.h"

#include "chip/memories.h"
#include "support/error.h"

#include <algorithm>
#include <bit>

namespace tlasim::sim {

using traces::CachedRun;

namespace {

constexpr int64_t kGenerationsInCache = 512;
/// Lines that are used again leave empty generations behind, so numbers run out.
constexpr size_t kMaxGenerations = 4 * CachedRun::kMaxRecency;

} // namespace

L2Cache::L2Cache(const models::Chip &chip, const Launch &launch)
    : lineShift(std::countr_zero<uint64_t>(chip.l2.lineBytes)),
      sectorShift(std::countr_zero<uint64_t>(chip.l2.sectorBytes)),
      capacity(chip.l2.mib << 20 >> lineShift),
      linesPerGeneration(ceilDiv(capacity, kGenerationsInCache)), freeLines(capacity) {
  placeTensors(launch);
  if (launch.l2 == traces::L2State::warm)
    warmUp();
  else if (launch.l2 == traces::L2State::keep)
    load(launch.l2Contents);
}

void L2Cache::placeTensors(const Launch &launch) {
  std::vector<std::span<std::byte>> tensors;
  tensors.reserve(launch.arguments.size());
  for (const ArgumentValue &argument : launch.arguments)
    tensors.push_back(argument.data);
  std::vector<AliasGroup> groups = aliasGroupsOf(tensors);
  std::ranges::sort(groups, {},
                    [](const AliasGroup &group) { return std::ranges::min(group.members); });
  places.resize(tensors.size());
  buffers.reserve(groups.size());
  for (const AliasGroup &group : groups) {
    Buffer &buffer = buffers.emplace_back(
        Buffer{static_cast<int64_t>(group.members.front()), group.end - group.begin});
    buffer.lines.reset(
        static_cast<Line *>(std::calloc((buffer.bytes >> lineShift) + 1, sizeof(Line))));
    if (!buffer.lines)
      throw InputError("the host cannot give the memory that this launch needs");
    for (size_t i : group.members)
      places[i] = {&buffer, tensors[i].data() - group.begin};
  }
}

void L2Cache::warmUp() {
  int64_t piece = linesPerGeneration << lineShift;
  for (Buffer &buffer : buffers) {
    for (int64_t offset = 0; offset < buffer.bytes; offset += piece) {
      Counts counts;
      touch(buffer.lines.get(), offset, std::min(piece, buffer.bytes - offset),
            stampOf(newest(), false), counts);
      makeRoom(counts.newLines);
    }
  }
}

void L2Cache::load(std::span<const CachedRun> runs) {
  // Oldest first, since runs of a shifted view may meet in one line.
  std::vector<CachedRun> sorted(runs.begin(), runs.end());
  std::ranges::sort(sorted, {}, &CachedRun::recency);
  Counts counts;
  for (CachedRun run : sorted) {
    run.recency += static_cast<int64_t>(oldest);
    generations.resize(run.recency + 1);
    if (run.argument == CachedRun::kElsewhere) {
      int64_t lines = std::min(ceilDiv(run.bytes, int64_t{1} << lineShift), capacity);
      counts.newLines += lines;
      generations.back().lines += lines;
      generations.back().dirtySectors += run.isDirty ? run.bytes >> sectorShift : 0;
      elsewhere.push_back(run);
    } else if (auto [buffer, start] = places[run.argument];
               buffer != nullptr && start + run.offset < buffer->bytes) {
      start += run.offset;
      touch(buffer->lines.get(), start, std::min(run.bytes, buffer->bytes - start),
            stampOf(newest(), run.isDirty), counts);
    }
  }
  makeRoom(counts.newLines);
}

[[gnu::always_inline]] inline void L2Cache::touch(Line *lines, int64_t offset, int64_t bytes,
                                                  Line stamp, Counts &counts) {
  int shift = lineShift - sectorShift;
  int64_t lastInLine = (1 << shift) - 1;
  int64_t first = offset >> sectorShift, last = (offset + bytes - 1) >> sectorShift;
  Generation &current = generations.back();
  counts.sectors += last - first + 1;
  for (; first <= last; first = (first | lastInLine) + 1) {
    int64_t count = std::min(last, first | lastInLine) - first + 1;
    Line wanted = ((1U << count) - 1) << (first & lastInLine);
    Line &line = lines[first >> shift];
    Line before = line;
    if (size_t generation = before >> kGenerationShift; generation < oldest) {
      before = 0;
      ++counts.newLines;
    } else {
      --generations[generation].lines;
      if ((before & kDirty) != 0)
        generations[generation].dirtySectors -= std::popcount(before & kSectors);
    }
    if (Line missing = wanted & ~before; missing != 0)
      counts.missingSectors += missing == wanted ? count : std::popcount(missing);
    line = stamp | wanted | (before & (kSectors | kDirty));
    ++counts.lines;
    ++current.lines;
    if ((line & kDirty) != 0)
      current.dirtySectors += std::popcount(line & kSectors);
  }
}

void L2Cache::access(const Box &box, AccessKind kind, models::Traffic &traffic) {
  auto [buffer, start] = places[box.start.owner()];
  start += box.start.offset();
  Line stamp = stampOf(newest(), kind != AccessKind::Read);
  Counts counts;
  int64_t unaligned = 0, missed = 0, missedUnaligned = 0;
  const auto [inner, outer] = box.axes;
  for (int64_t j = 0; j < outer.count; ++j) {
    for (int64_t i = 0; i < inner.count; ++i) {
      int64_t offset = start + j * outer.stride + i * inner.stride;
      int64_t missingBefore = counts.missingSectors;
      touch(buffer->lines.get(), offset, box.bytes, stamp, counts);
      int64_t isUnaligned = (offset & ((1 << sectorShift) - 1)) != 0 ? 1 : 0;
      unaligned += isUnaligned;
      if (counts.missingSectors != missingBefore) {
        ++missed;
        missedUnaligned += isUnaligned;
      }
    }
  }
  traffic.rows += inner.count * outer.count;
  traffic.rowBytes = box.bytes;
  int64_t addressBits = start | inner.stride | outer.stride | int64_t{1} << lineShift;
  traffic.alignment = addressBits & -addressBits;
  traffic.unalignedRows += unaligned;
  traffic.lines += counts.lines;
  traffic.bytes += counts.sectors << sectorShift;
  // A plain write allocates its sectors without reading them.
  if (kind != AccessKind::Write) {
    traffic.missBytes += counts.missingSectors << sectorShift;
    traffic.missedLines += counts.newLines;
    traffic.missedRows += missed;
    traffic.missedUnalignedRows += missedUnaligned;
  }
  traffic.writeBackBytes += makeRoom(counts.newLines);
  if (generations.size() > kMaxGenerations)
    renumber();
}

int64_t L2Cache::makeRoom(int64_t newLines) {
  if (generations.back().lines >= linesPerGeneration)
    generations.emplace_back();
  if (newLines == 0)
    return 0;
  for (; freeLines < newLines; ++oldest) {
    freeLines += generations[oldest].lines;
    owedSectors += generations[oldest].dirtySectors;
  }
  auto paid = static_cast<int64_t>(static_cast<double>(owedSectors) * newLines / freeLines);
  owedSectors -= paid;
  freeLines -= newLines;
  return paid << sectorShift;
}

void L2Cache::renumber() {
  std::vector<CachedRun> runs = contents();
  for (Buffer &buffer : buffers)
    std::fill_n(buffer.lines.get(), (buffer.bytes >> lineShift) + 1, 0);
  generations.assign(2, {});
  oldest = 1;
  freeLines = capacity;
  owedSectors = 0;
  elsewhere.clear();
  load(runs);
}

std::vector<CachedRun> L2Cache::contents() const {
  // Generations that have shrunk are joined, which bounds the recency.
  std::vector<int64_t> recencies(generations.size());
  int64_t recency = 0, lines = 0;
  for (size_t i = oldest; i < generations.size(); ++i) {
    if (lines + generations[i].lines > linesPerGeneration && lines > 0) {
      ++recency;
      lines = 0;
    }
    recencies[i] = recency;
    lines += generations[i].lines;
  }
  std::vector<CachedRun> runs;
  for (const CachedRun &run : elsewhere)
    if (static_cast<size_t>(run.recency) >= oldest)
      runs.emplace_back(run).recency = recencies[run.recency];
  for (const Buffer &buffer : buffers)
    listRuns(buffer, recencies, runs);
  return runs;
}

void L2Cache::listRuns(const Buffer &buffer, const std::vector<int64_t> &recencies,
                       std::vector<CachedRun> &runs) const {
  auto append = [&](const CachedRun &run) {
    CachedRun *last = runs.empty() ? nullptr : &runs.back();
    if (last != nullptr && last->argument == run.argument && last->recency == run.recency &&
        last->isDirty == run.isDirty && last->offset + last->bytes == run.offset)
      last->bytes += run.bytes;
    else
      runs.push_back(run);
  };
  for (int64_t index = 0; index <= buffer.bytes >> lineShift; ++index) {
    Line line = buffer.lines[index];
    size_t generation = line >> kGenerationShift;
    for (Line left = generation < oldest ? 0 : line & kSectors; left != 0; left &= left - 1) {
      int64_t offset = (index << lineShift) + (std::countr_zero(left) << sectorShift);
      append({buffer.firstArgument, offset,
              std::min(int64_t{1} << sectorShift, buffer.bytes - offset), recencies[generation],
              (line & kDirty) != 0});
    }
  }
}

} // namespace tlasim::sim
