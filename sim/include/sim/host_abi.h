// How a kernel that was built for the host reaches the chip model. Both sides include this file.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace tlasim_host {

/// Pointers into an on-chip memory start here, by the number of its isa::Memory. Their low 32 bits
/// are the address on the chip.
constexpr uintptr_t windowOf(int memory) { return static_cast<uintptr_t>(16 + memory) << 32; }

/// As a default argument, here() is the line of the call.
struct Site {
  const char *file, *function;
  int line;

  static Site here(const char *file = __builtin_FILE(), const char *function = __builtin_FUNCTION(),
                   int line = __builtin_LINE()) {
    return {file, function, line};
  }
};

/// In the order of the instruction table, with any number for a result. A vector or mask register
/// is the number of the value that it holds.
struct Operands {
  int64_t values[24];
};
constexpr int64_t kUnsetValue = 0, kAllLanes = -1;
constexpr int64_t kNoAddress = INT64_MIN;

/// Bits of the 910B's CTRL. A kernel starts with only the first.
constexpr int kKeepsInfBit = 48, kCountsLanesBit = 56, kWrapsIntegersBit = 59;

/// What the `asc_set_*` calls of a core have set.
struct Modes {
  uint64_t ctrl = 1ULL << 60, nzLayout = 0, prequant = 0, padValue = 0, fixpipeMatrices = 1;
  bool hasPadValue = false, addsAtomically = false;
  int64_t atomicType = 0;
  /// The 910B's: its mask of lanes, where a select finds its bits, the two images of its
  /// convolution loads, and the steps between the matrices of a drain.
  uint64_t maskLow = ~0ULL, maskHigh = ~0ULL;
  int64_t selectBits = kNoAddress;
  uint64_t images[2] = {};
  int64_t fixpipeSrcStep = 0, fixpipeDstStep = 0;
};

struct Extent {
  uint32_t x, y, z;
};

struct Place {
  int64_t block = 0, blockCount = 1, subBlock = 0, subBlockCount = 1;
  Extent thread{}, threads{};
  Modes modes;
};

class Chip {
public:
  /// Gives the first result: a scalar's bits, or a value's number. A second has the next number.
  virtual int64_t issue(const Site &site, int opcode, const Operands &operands) = 0;
  virtual int64_t addressOf(int memory, const volatile void *pointer) = 0;
  /// Has a copy of the closure run when pipe V gets there: on `threads`, or once if that is null.
  virtual void callVector(const Site &site, void (*run)(void *), const void *closure, size_t bytes,
                          const Extent *threads) = 0;
  /// Where an on-chip array lies. One without a size is the launch's dynamic UB.
  virtual void *arrayOf(int allocation, size_t bytes) = 0;
  virtual void print(const Site &site, const char *text) = 0;
  /// Ends the run with a finding.
  virtual void refuse(const Site &site, const char *message) = 0;

  Place *place = nullptr;

protected:
  ~Chip() = default;
};

} // namespace tlasim_host
