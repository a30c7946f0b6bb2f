#pragma once

#include "models/traffic.h"
#include "sim/footprint.h"
#include "sim/simulate.h"

#include <cstdlib>
#include <memory>

namespace tlasim::sim {

/// Which bytes a fully associative write-back cache holds. It keeps no data.
///
/// Each tensor, or group of overlapping ones, starts on a line, wherever the host has it. Lines
/// that were last used at about the same time form a generation, and the oldest generation is
/// evicted whole. That is close to least-recently-used, for one table look-up a line.
class L2Cache {
public:
  L2Cache(const models::Chip &chip, const Launch &launch);

  /// Adds one global access, which is in bounds, to `traffic`.
  void access(const Box &box, AccessKind kind, models::Traffic &traffic);

  std::vector<traces::CachedRun> contents() const;

private:
  /// From the top: its generation, whether it is dirty, and a bit for each sector that is there.
  using Line = uint32_t;
  static constexpr Line kSectors = 0xFF, kDirty = 0x100;
  static constexpr int kGenerationShift = 9;

  struct Generation {
    int64_t lines = 0, dirtySectors = 0;
  };
  struct Buffer {
    int64_t firstArgument, bytes;
    /// From calloc, so that the untouched part of a large tensor costs nothing.
    std::unique_ptr<Line[], decltype([](Line *lines) { std::free(lines); })> lines;
  };
  struct Place {
    Buffer *buffer = nullptr;
    int64_t offset = 0;
  };
  struct Counts {
    int64_t lines = 0, sectors = 0, missingSectors = 0, newLines = 0;
  };

  void placeTensors(const Launch &launch);
  void warmUp();
  void load(std::span<const traces::CachedRun> runs);
  void touch(Line *lines, int64_t offset, int64_t bytes, Line stamp, Counts &counts);
  /// Returns the bytes that this writes back.
  int64_t makeRoom(int64_t newLines);
  void renumber();
  void listRuns(const Buffer &buffer, const std::vector<int64_t> &recencies,
                std::vector<traces::CachedRun> &runs) const;
  Line stampOf(size_t generation, bool isDirty) const {
    return static_cast<Line>(generation << kGenerationShift) | (isDirty ? kDirty : 0);
  }
  size_t newest() const { return generations.size() - 1; }

  int lineShift, sectorShift;
  int64_t capacity, linesPerGeneration;
  std::vector<Buffer> buffers;
  /// By argument.
  std::vector<Place> places;
  /// Those before `oldest` have been evicted. Lines that were never used have generation 0.
  std::vector<Generation> generations{2};
  size_t oldest = 1;
  /// An evicted generation is written back bit by bit, as its lines are taken.
  int64_t freeLines, owedSectors = 0;
  /// What earlier launches left of other memory. The recency is its generation.
  std::vector<traces::CachedRun> elsewhere;
};

} // namespace tlasim::sim
