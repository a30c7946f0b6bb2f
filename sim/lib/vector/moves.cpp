#include "vector/handlers.h"

#include <algorithm>
#include <bit>

#include "data/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "vector/moves.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tlasim::sim::HWY_NAMESPACE {
namespace {

constexpr size_t kBlock = isa::kBlockBytes;
constexpr size_t kBlocks = kRegisterBytes / kBlock;

HWY_INLINE void copyRegister(std::byte *dst, const std::byte *src) {
  std::memcpy(dst, src, kRegisterBytes);
}

void copy(const Step &s, const Machine &m) { m.registers[s.dst] = m.registers[s.a]; }

void constant(const Step &s, const Machine &m) {
  m.registers[s.dst] = *std::bit_cast<const Register *>(s.immediate);
}

void load(const Step &s, const Machine &m) { copyRegister(m[s.dst], m.ub + s.immediate); }
void store(const Step &s, const Machine &m) { copyRegister(m.ub + s.immediate, m[s.a]); }

void storePart(const Step &s, const Machine &m) {
  std::memcpy(m.ub + s.immediate, m[s.a] + s.b, s.c);
}

HWY_INLINE void copyBlocks(std::byte *dst, size_t dstStride, const std::byte *src, size_t srcStride,
                           size_t count) {
  for (size_t i = 0; i < count; ++i)
    std::memcpy(dst + i * dstStride * kBlock, src + i * srcStride * kBlock, kBlock);
}

void loadBlocks(const Step &s, const Machine &m) {
  copyBlocks(m[s.dst], 1, m.ub + s.immediate, s.b, kBlocks);
}

void storeBlocks(const Step &s, const Machine &m) {
  copyBlocks(m.ub + s.immediate, s.b, m[s.a], 1, s.c);
}

void maskQuarter(const Step &s, const Machine &m) {
  fillLanes<uint64_t, 8>(m[s.dst] + s.c * (kRegisterBytes / 4),
                         [&](size_t i) HWY_ATTR { return spreadBits(s.immediate >> 8 * i); });
}

void loadMask(const Step &s, const Machine &m) {
  fillLanes<uint64_t>(m[s.dst], [&](size_t i) HWY_ATTR {
    return spreadBits(lane<uint8_t>(m.ub + s.immediate, i));
  });
}

void storeMask(const Step &s, const Machine &m) { packMask(m.ub + s.immediate, m[s.a]); }

template <class T> struct Lanewise {
  static constexpr size_t kCount = kLanes<T>;

  HWY_INLINE static void fill(std::byte *dst, T value) {
    fillLanes<T>(dst, [=](size_t) { return value; });
  }
  static void splat(const Step &s, const Machine &m) { fill(m[s.dst], s.immediate); }
  static void splatArgument(const Step &s, const Machine &m) {
    fill(m[s.dst], m.arguments[s.immediate]);
  }
  static void broadcast(const Step &s, const Machine &m) { fill(m[s.dst], lane<T>(m[s.a], 0)); }
  static void loadBroadcast(const Step &s, const Machine &m) {
    fill(m[s.dst], lane<T>(m.ub + s.immediate, 0));
  }

  static void keep(const Step &s, const Machine &m) {
    const std::byte *a = m[s.a], *mask = m[s.b];
    fillLanes<T>(m[s.dst], [=](size_t i) { return lane<T>(a, i) & -T(enabled<T>(mask, i)); });
  }

  static void select(const Step &s, const Machine &m) {
    const std::byte *a = m[s.a], *b = m[s.b], *mask = m[s.c];
    fillLanes<T>(m[s.dst], [=](size_t i) {
      T chosen = lane<T>(a, i), other = lane<T>(b, i);
      return other ^ ((chosen ^ other) & -T(enabled<T>(mask, i)));
    });
  }

  static void squeeze(const Step &s, const Machine &m) {
    std::array<T, kCount> kept{};
    for (size_t i = 0, count = 0; i < kCount; ++i)
      if (enabled<T>(m[s.b], i))
        kept[count++] = lane<T>(m[s.a], i);
    std::memcpy(m[s.dst], kept.data(), kRegisterBytes);
  }

  static void interleave(const Step &s, const Machine &m) {
    std::array<T, 2 * kCount> both;
    for (size_t i = 0; i < kCount; ++i) {
      both[2 * i] = lane<T>(m[s.a], i);
      both[2 * i + 1] = lane<T>(m[s.b], i);
    }
    std::memcpy(m[s.dst], both.data(), kRegisterBytes);
    std::memcpy(m[s.c], both.data() + kCount, kRegisterBytes);
  }

  static void deinterleave(const Step &s, const Machine &m) {
    std::array<T, 2 * kCount> both;
    std::memcpy(both.data(), m[s.a], kRegisterBytes);
    std::memcpy(both.data() + kCount, m[s.b], kRegisterBytes);
    std::array<T, kCount> even, odd;
    for (size_t i = 0; i < kCount; ++i) {
      even[i] = both[2 * i];
      odd[i] = both[2 * i + 1];
    }
    std::memcpy(m[s.dst], even.data(), kRegisterBytes);
    std::memcpy(m[s.c], odd.data(), kRegisterBytes);
  }

  static void pack(const Step &s, const Machine &m) {
    using Half = hwy::UnsignedFromSize<(sizeof(T) + 1) / 2>;
    const std::byte *a = m[s.a];
    fillLanes<Half, kCount>(m[s.dst], [=](size_t i) { return lane<T>(a, i); });
  }

  /// Puts each element in an even lane, and it or zero in the next.
  template <bool Repeat> static void loadSpread(const Step &s, const Machine &m) {
    const std::byte *src = m.ub + s.immediate;
    std::array<T, kCount> values;
    for (size_t i = 0; i < kCount / 2; ++i) {
      values[2 * i] = lane<T>(src, i);
      values[2 * i + 1] = Repeat ? lane<T>(src, i) : 0;
    }
    std::memcpy(m[s.dst], values.data(), kRegisterBytes);
  }

  static void loadElementToBlock(const Step &s, const Machine &m) {
    for (size_t block = 0; block < kBlocks; ++block) {
      T value = lane<T>(m.ub + s.immediate, block);
      fillLanes<T, kCount / kBlocks>(m[s.dst] + block * kBlock, [=](size_t) { return value; });
    }
  }
};

template <class T> Handler moveOf(Move move) {
  using L = Lanewise<T>;
  // clang-format off
  switch (move) {
  case Move::Copy: return copy;
  case Move::Splat: return L::splat;
  case Move::SplatArgument: return L::splatArgument;
  case Move::Broadcast: return L::broadcast;
  case Move::Keep: return L::keep;
  case Move::Select: return L::select;
  case Move::Squeeze: return L::squeeze;
  case Move::Interleave: return L::interleave;
  case Move::Deinterleave: return L::deinterleave;
  case Move::Pack: return L::pack;
  case Move::MaskQuarter: return maskQuarter;
  case Move::Constant: return constant;
  case Move::Load: return load;
  case Move::LoadBroadcast: return L::loadBroadcast;
  case Move::LoadUpsample: return L::template loadSpread<true>;
  case Move::LoadUnpack: return L::template loadSpread<false>;
  case Move::LoadElementToBlock: return L::loadElementToBlock;
  case Move::LoadBlocks: return loadBlocks;
  case Move::LoadMask: return loadMask;
  case Move::Store: return store;
  case Move::StorePart: return storePart;
  case Move::StoreBlocks: return storeBlocks;
  case Move::StoreMask: return storeMask;
  }
  // clang-format on
  return nullptr;
}

Handler selectMove(Move move, int laneBytes) {
  return forWidth(laneBytes, [=]<class T>(T) { return moveOf<T>(move); });
}

} // namespace
} // namespace tlasim::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tlasim::sim {

HWY_EXPORT(selectMove);

Handler moveHandler(Move move, int laneBytes) {
  return HWY_DYNAMIC_DISPATCH(selectMove)(move, laneBytes);
}

} // namespace tlasim::sim
#endif
