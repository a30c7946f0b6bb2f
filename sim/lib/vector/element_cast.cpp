#include "isa/number.h"
#include "vector/handlers.h"

#include <algorithm>
#include <bit>

namespace tlasim::sim {
namespace {

/// Where the elements of one side of a cast lie. 4-bit elements move in pairs, so that a slot
/// always names a whole byte.
class Placement {
public:
  Placement(isa::DType type, int widestBits, uint32_t slot)
      : bits(isa::bitsOf(type)), pitch(widestBits),
        start(isa::bitsOf(type) == widestBits ? 0 : slot * std::max<size_t>(bits, 8)) {}

  size_t firstByte(size_t index) const { return firstBit(index) / 8; }

  uint64_t read(const std::byte *bytes, size_t index) const {
    size_t byte = firstByte(index);
    // The aligned word that holds the element.
    uint64_t word = lane<uint64_t>(bytes, byte / 8) >> firstBit(index) % 64;
    return word & (~uint64_t{0} >> (64 - bits));
  }

  void write(std::array<uint64_t, kLanes<uint64_t>> &words, size_t index, uint64_t value) const {
    words[firstBit(index) / 64] |= value << firstBit(index) % 64;
  }

private:
  size_t firstBit(size_t index) const {
    return start + (bits == 4 ? index / 2 * 2 * pitch + index % 2 * 4 : index * pitch);
  }

  size_t bits, pitch, start;
};

} // namespace

void castByElement(const Step &step, const Machine &machine) {
  auto cast = std::bit_cast<Conversion>(step.immediate);
  int widestBits = std::max(isa::bitsOf(cast.to), isa::bitsOf(cast.from));
  Placement source(cast.from, widestBits, cast.slot), target(cast.to, widestBits, cast.slot);
  std::array<uint64_t, kLanes<uint64_t>> result{};
  for (size_t i = 0; i < kRegisterBytes * 8 / widestBits; ++i)
    if (enabled<uint8_t>(machine[step.b], source.firstByte(i)))
      target.write(result, i,
                   isa::castElement(cast.to, cast.from, source.read(machine[step.a], i),
                                    cast.rounding, cast.saturate));
  std::memcpy(machine[step.dst], result.data(), kRegisterBytes);
}

} // namespace tlasim::sim
