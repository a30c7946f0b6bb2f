#pragma once

#include "vector/step.h"

#include <algorithm>
#include <bit>

namespace tlasim::sim {

/// The value of a mask register: one bit for each byte of a vector register.
struct LaneMask {
  using Words = std::array<uint64_t, kRegisterBytes / 64>;
  Words words{};

  /// The first `count` lanes of `width` bytes.
  static LaneMask first(int64_t count, int width) {
    int64_t bits = std::clamp<int64_t>(count, 0, isa::kVectorBytes / width) * width;
    LaneMask mask;
    for (uint64_t &word : mask.words) {
      word = bits <= 0 ? 0 : firstBits(width) >> (64 - std::min<int64_t>(bits, 64));
      bits -= 64;
    }
    return mask;
  }

  static LaneMask all(int width = 1) { return first(isa::kVectorBytes, width); }

  /// Lanes 0, `period`, 2 * `period` and so on.
  static LaneMask every(int period, int width) {
    LaneMask mask;
    for (size_t bit = 0; bit < kRegisterBytes; bit += static_cast<size_t>(period) * width)
      mask.words[bit / 64] |= uint64_t{1} << bit % 64;
    return mask;
  }

  template <class F> LaneMask combine(const LaneMask &other, F op) const {
    LaneMask mask;
    std::transform(words.begin(), words.end(), other.words.begin(), mask.words.begin(), op);
    return mask;
  }

  bool test(int64_t bit) const { return (words[bit / 64] >> bit % 64 & 1) != 0; }

  /// One past the last bit that is set.
  int end() const {
    for (int word = static_cast<int>(words.size()); word-- > 0;)
      if (words[word] != 0)
        return 64 * word + std::bit_width(words[word]);
    return 0;
  }

  bool enablesAll(int width) const {
    return (words[0] & words[1] & words[2] & words[3] & firstBits(width)) == firstBits(width);
  }

  /// Calls `visit(begin, end)` with the bytes of each stretch of enabled lanes.
  template <class F> void forEachStretch(int width, F visit) const {
    LaneMask bytes = combine(all(width), [=](uint64_t word, uint64_t firsts) {
      return (word & firsts) * ((uint64_t{1} << width) - 1);
    });
    for (int64_t begin = bytes.find(true, 0); begin < isa::kVectorBytes;) {
      int64_t end = bytes.find(false, begin);
      visit(begin, end);
      begin = bytes.find(true, end);
    }
  }

  bool operator==(const LaneMask &) const = default;

private:
  /// The bit of each lane's first byte.
  static uint64_t firstBits(int width) {
    constexpr Words kByLog2{~uint64_t{0}, 0x5555555555555555, 0x1111111111111111,
                            0x0101010101010101};
    return kByLog2[std::countr_zero(static_cast<unsigned>(width))];
  }

  int64_t find(bool value, int64_t from) const {
    for (; from < isa::kVectorBytes; from = (from | 63) + 1)
      if (uint64_t rest = (value ? words[from / 64] : ~words[from / 64]) >> from % 64)
        return from + std::countr_zero(rest);
    return isa::kVectorBytes;
  }
};

} // namespace tlasim::sim
