#pragma once

#include "sim/marks.h"

#include <cstring>
#include <memory>

namespace tlasim::sim {

/// Of bytes that no instruction has written. Whatever reads them gives them a mark of its own.
constexpr Mark kNeverWritten = 0xFE;

inline Mark greatestOf(const Mark *marks, int64_t count) {
  Mark greatest = kDefined;
  for (int64_t i = 0; i < count; ++i)
    greatest = std::max(greatest, marks[i]);
  return greatest;
}

/// The marks of one on-chip memory. A 32-byte block whose bytes agree takes a single one, so
/// defined data costs a 32nd of its own traffic. Reads may run past the end, but writes may not.
class ShadowMemory {
public:
  explicit ShadowMemory(int64_t capacity) : capacity(capacity) {}

  /// Makes every byte never written.
  void forget() { blocks.clear(); }

  bool isDefined(int64_t offset, int64_t bytes) const {
    return (bytes == isa::kVectorBytes && isDefinedRegister(offset)) || scan(offset, bytes);
  }
  void read(int64_t offset, int64_t bytes, Mark *marks) const;
  void write(int64_t offset, int64_t bytes, const Mark *marks);
  void fill(int64_t offset, int64_t bytes, Mark mark) {
    if (mark != kDefined || bytes != isa::kVectorBytes || !isDefinedRegister(offset))
      overwrite(offset, bytes, mark);
  }

  const int64_t capacity;

private:
  static constexpr Mark kMixed = 0xFF;

  bool isDefinedRegister(uint64_t offset) const {
    uint64_t eight = 1, first = offset / isa::kBlockBytes;
    if (offset % isa::kBlockBytes == 0 && first + sizeof eight <= blocks.size())
      std::memcpy(&eight, &blocks[first], sizeof eight);
    return eight == 0;
  }
  bool scan(int64_t offset, int64_t bytes) const;
  void overwrite(int64_t offset, int64_t bytes, Mark mark);
  void reach(int64_t end);
  /// Gives a block a mark for each byte, and returns them.
  Mark *split(int64_t block);
  void joinIfEqual(int64_t block);

  /// Up to the last one that was written.
  std::vector<Mark> blocks;
  /// By byte; valid for mixed blocks only, so most of its pages are never touched.
  std::unique_ptr<Mark[]> details;
};

} // namespace tlasim::sim
