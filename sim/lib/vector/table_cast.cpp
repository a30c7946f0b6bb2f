// Casts whose result depends on at most 16 bits look it up in a table made by isa::castElement.

#include "isa/number.h"
#include "vector/handlers.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <memory>
#include <vector>

namespace tlasim::sim {
namespace {

using isa::DType;

struct CastTable {
  /// Of an element's first bit in its wide lane.
  int sourceShift = 0;
  /// By the source's bits, with the result in its place in a wide lane.
  std::vector<uint32_t> results;
};

/// An f32 is looked up by its high half, with the lowest bit set if any below it is.
/// That rounds to 8-bit floats as the whole number does.
template <class Wide, bool FromF32> void lookUp(const Step &s, const Machine &m) {
  const auto *table = std::bit_cast<const CastTable *>(s.immediate);
  const uint32_t *results = table->results.data();
  size_t last = table->results.size() - 1;
  int shift = table->sourceShift;
  const std::byte *a = m[s.a], *mask = m[s.b];
  fillLanes<Wide>(m[s.dst], [=](size_t i) {
    uint32_t bits = lane<Wide>(a, i);
    size_t key = FromF32 ? bits >> 16 | ((bits & 0xFFFF) != 0 ? 1 : 0) : bits >> shift & last;
    return results[key] * (lane<Wide>(mask, i) >> shift & 1);
  });
}

std::unique_ptr<CastTable> makeTable(const Conversion &cast) {
  int from = isa::bitsOf(cast.from), to = isa::bitsOf(cast.to), keyBits = std::min(from, 16);
  int slot = static_cast<int>(cast.slot);
  auto table = std::make_unique<CastTable>();
  table->sourceShift = from < to ? slot * from : 0;
  table->results.resize(size_t{1} << keyBits);
  for (size_t key = 0; key < table->results.size(); ++key)
    table->results[key] =
        isa::castElement(cast.to, cast.from, key << (from - keyBits), cast.rounding, cast.saturate)
        << (to < from ? slot * to : 0);
  return table;
}

/// Tables are made on first use and kept. There is no lock, which a fork could leave held.
const CastTable *tableFor(const Conversion &cast) {
  constexpr size_t kTypes = static_cast<size_t>(DType::f8e8m0) + 1;
  constexpr size_t kRoundings = static_cast<size_t>(isa::Rounding::odd) + 1;
  static std::atomic<const CastTable *> tables[kTypes][kTypes][kRoundings][2][4];
  auto &entry = tables[static_cast<size_t>(cast.to)][static_cast<size_t>(cast.from)]
                      [static_cast<size_t>(cast.rounding)][cast.saturate ? 1 : 0][cast.slot];
  const CastTable *table = entry.load();
  if (table != nullptr)
    return table;
  std::unique_ptr<CastTable> made = makeTable(cast);
  return entry.compare_exchange_strong(table, made.get()) ? made.release() : table;
}

} // namespace

Step maskedCastStep(const Conversion &cast) {
  int from = isa::bitsOf(cast.from), to = isa::bitsOf(cast.to), wide = std::max(from, to);
  Handler handler = nullptr;
  if (cast.from == DType::f32 && (cast.to == DType::f8e4m3fn || cast.to == DType::f8e5m2))
    handler = lookUp<uint32_t, true>;
  else if (from <= 16 && std::min(from, to) >= 8 && (wide == 16 || wide == 32))
    handler = wide == 16 ? lookUp<uint16_t, false> : lookUp<uint32_t, false>;
  if (handler == nullptr)
    return {.run = castByElement, .immediate = std::bit_cast<int64_t>(cast)};
  return {.run = handler, .immediate = std::bit_cast<int64_t>(tableFor(cast))};
}

} // namespace tlasim::sim
