#pragma once

#include "isa/number.h"
#include "sim/execute.h"
#include "sim/fault.h"
#include "sim/footprint.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <random>
#include <vector>

namespace tlasim::sim::test {

using isa::Address;
using isa::DType;
using isa::Memory;
using isa::Opcode;

inline int64_t toOperand(Address address) { return address.bits(); }
template <class T> int64_t toOperand(T value) { return static_cast<int64_t>(value); }

template <class... Operands> isa::Command command(Opcode opcode, Operands... operands) {
  return {opcode, {toOperand(operands)...}};
}

/// Every address of these tests belongs to the first tensor or allocation.
inline Address at(int64_t offset) { return Address::of(0, offset); }

class Random {
public:
  explicit Random(uint64_t seed) : engine(seed) {}

  uint64_t bits() { return engine(); }
  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(engine() % static_cast<uint64_t>(most - least + 1));
  }
  template <class T> T oneOf(std::initializer_list<T> choices) {
    return choices.begin()[engine() % choices.size()];
  }

private:
  std::mt19937_64 engine;
};

/// The bytes of one memory, read and written as packed elements.
struct Bytes : std::vector<std::byte> {
  uint64_t get(DType type, int64_t offset, int64_t index = 0) const {
    int64_t bit = offset * 8 + index * bitsOf(type);
    uint64_t value = 0;
    std::memcpy(&value, data() + bit / 8, bytesOf(type));
    return bitsOf(type) == 4 ? value >> bit % 8 & 15 : value;
  }

  void set(DType type, int64_t offset, int64_t index, uint64_t value) {
    int64_t bit = offset * 8 + index * bitsOf(type);
    if (bitsOf(type) == 4)
      value = (get(DType::u8, bit / 8) & 0xF0U >> bit % 8) | (value & 15) << bit % 8;
    std::memcpy(data() + bit / 8, &value, bytesOf(type));
  }
};

/// The memories of a cube core and its cluster, with one tensor, full of random bytes.
class Bench {
public:
  static constexpr int64_t kBytes = 256 * 1024;

  explicit Bench(Random &random) {
    for (Bytes &bytes : memories) {
      bytes.resize(kBytes);
      for (int64_t i = 0; i < kBytes / 8; ++i)
        bytes.set(DType::u64, 0, i, random.bits());
    }
  }

  Bytes &of(Memory memory, int subBlock = 0) {
    return memories[subBlock == 1 ? isa::kMemoryCount : static_cast<int>(memory)];
  }

  void run(const isa::Command &command) {
    footprintOf(command);
    std::span<std::byte> tensor = of(Memory::gm);
    CoreMemory memory{{&tensor, 1}, {}, {of(Memory::ub), of(Memory::ub, 1)}};
    for (int i = 1; i < isa::kMemoryCount; ++i)
      memory.onChip[i] = memories[i];
    execute(command, memory);
  }

  /// Whether the command turns these memories into `expected`, on every target of this host.
  testing::AssertionResult gives(const isa::Command &command, const Bench &expected) const {
    static const int64_t supported = hwy::SupportedTargets();
    for (int64_t target : {HWY_AVX3, HWY_AVX2, HWY_NEON, HWY_EMU128}) {
      if ((supported & target) == 0)
        continue;
      static Bench actual = *this;
      actual = *this;
      hwy::SetSupportedTargetsForTest(target);
      actual.run(command);
      hwy::SetSupportedTargetsForTest(0);
      if (auto same = actual.equals(expected); !same)
        return same << " on " << hwy::TargetName(target) << " after "
                    << infoOf(command.opcode).mnemonic << testing::PrintToString(command.operands);
    }
    return testing::AssertionSuccess();
  }

private:
  testing::AssertionResult equals(const Bench &expected) const {
    for (size_t i = 0; i < memories.size(); ++i) {
      const Bytes &ours = memories[i], &theirs = expected.memories[i];
      if (std::memcmp(ours.data(), theirs.data(), kBytes) == 0)
        continue;
      auto [got, wanted] = std::mismatch(ours.begin(), ours.end(), theirs.begin());
      return testing::AssertionFailure() << "byte " << got - ours.begin() << " of memory " << i
                                         << " is " << int(*got) << ", not " << int(*wanted);
    }
    return testing::AssertionSuccess();
  }

  std::array<Bytes, isa::kMemoryCount + 1> memories;
};

inline float asFloat(uint64_t bits) { return std::bit_cast<float>(static_cast<uint32_t>(bits)); }

/// An atomic add.
inline uint64_t sumOf(DType type, uint64_t a, uint64_t b) {
  // A double is wide enough for the second rounding to change nothing.
  return isFloat(type) ? encodeFloat(type, decodeFloat(type, a) + decodeFloat(type, b)) : a + b;
}

} // namespace tlasim::sim::test
