#include "defined/shadow_memory.h"

#include "support/arithmetic.h"

namespace tlasim::sim {

using isa::kBlockBytes;

namespace {

/// Calls `visit(block, from, count)` for each part of the bytes that lies in one block.
template <class F> void forEachBlock(int64_t offset, int64_t bytes, F visit) {
  for (int64_t end = offset + bytes, next = 0; offset < end; offset = next) {
    next = std::min(end, (offset | (kBlockBytes - 1)) + 1);
    visit(offset / kBlockBytes, offset, next - offset);
  }
}

bool areEqual(const Mark *block) { return std::memcmp(block, block + 1, kBlockBytes - 1) == 0; }

} // namespace

bool ShadowMemory::scan(int64_t offset, int64_t bytes) const {
  int64_t first = offset / kBlockBytes, end = ceilDiv(offset + bytes, kBlockBytes);
  if (end > std::ssize(blocks))
    return false;
  if (greatestOf(blocks.data() + first, end - first) == kDefined)
    return true;
  auto isDefinedIn = [&](int64_t block) {
    int64_t from = std::max(offset, block * kBlockBytes);
    int64_t to = std::min(offset + bytes, (block + 1) * kBlockBytes);
    return (blocks[block] == kMixed ? greatestOf(&details[from], to - from) : blocks[block]) ==
           kDefined;
  };
  return isDefinedIn(first) && isDefinedIn(end - 1) &&
         greatestOf(blocks.data() + first + 1, end - first - 2) == kDefined;
}

void ShadowMemory::read(int64_t offset, int64_t bytes, Mark *marks) const {
  forEachBlock(offset, bytes, [&](int64_t block, int64_t from, int64_t count) {
    Mark mark = block < std::ssize(blocks) ? blocks[block] : kNeverWritten;
    if (mark == kMixed)
      std::memcpy(marks + (from - offset), &details[from], count);
    else if (count == kBlockBytes)
      std::memset(marks + (from - offset), mark, kBlockBytes);
    else
      std::memset(marks + (from - offset), mark, count);
  });
}

void ShadowMemory::write(int64_t offset, int64_t bytes, const Mark *marks) {
  reach(offset + bytes);
  forEachBlock(offset, bytes, [&](int64_t block, int64_t from, int64_t count) {
    const Mark *given = marks + (from - offset);
    if (count == kBlockBytes && areEqual(given)) {
      blocks[block] = *given;
    } else {
      std::memcpy(split(block) + from % kBlockBytes, given, count);
      joinIfEqual(block);
    }
  });
}

void ShadowMemory::overwrite(int64_t offset, int64_t bytes, Mark mark) {
  auto fillPart = [&](int64_t from, int64_t to) {
    int64_t block = from / kBlockBytes;
    if (from < to && blocks[block] != mark) {
      std::memset(split(block) + from % kBlockBytes, mark, to - from);
      joinIfEqual(block);
    }
  };
  int64_t end = offset + bytes;
  int64_t first = std::min(roundUp(offset, kBlockBytes), end);
  int64_t last = std::max(end - end % kBlockBytes, first);
  reach(end);
  fillPart(offset, first);
  std::fill_n(blocks.begin() + first / kBlockBytes, (last - first) / kBlockBytes, mark);
  fillPart(last, end);
}

void ShadowMemory::reach(int64_t end) {
  if (end > std::ssize(blocks) * kBlockBytes)
    blocks.resize(ceilDiv(end, kBlockBytes), kNeverWritten);
}

Mark *ShadowMemory::split(int64_t block) {
  if (!details)
    details = std::make_unique_for_overwrite<Mark[]>(roundUp(capacity, kBlockBytes));
  Mark *marks = &details[block * kBlockBytes];
  if (blocks[block] != kMixed)
    std::memset(marks, blocks[block], kBlockBytes);
  blocks[block] = kMixed;
  return marks;
}

void ShadowMemory::joinIfEqual(int64_t block) {
  if (const Mark *marks = &details[block * kBlockBytes]; areEqual(marks))
    blocks[block] = *marks;
}

} // namespace tlasim::sim
