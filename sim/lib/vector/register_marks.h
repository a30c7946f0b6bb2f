#pragma once

#include "defined/core_shadow.h"
#include "vector/spread.h"

namespace tlasim::sim {

/// The marks of the registers during one call, one for each byte. A step whose registers are all
/// defined costs one test. A thread has one at a time.
class RegisterMarks {
public:
  RegisterMarks(size_t registerCount, const Machine &values, CoreShadow &shadow);
  ~RegisterMarks() { clear(undefined); }
  RegisterMarks(const RegisterMarks &) = delete;
  RegisterMarks &operator=(const RegisterMarks &) = delete;

  /// The value for Spread::concerns.
  static uint64_t concernsOf(const Step &step, const Spread &spread);

  /// Comes before the step runs.
  void spread(const Step &step, const Spread &how) {
    if (uint64_t met = undefined & how.concerns;
        met != 0 && (met != kMemory || !passesDefined(step, how)))
      follow(step, how);
  }

  bool isDefined(RegisterId id) const { return (undefined & bitOf(id)) == 0; }
  Mark *operator[](RegisterId id) const { return reinterpret_cast<Mark *>(marks[id]); }
  /// For a `vgather` whose addresses have been checked, before it writes its result.
  void gather(const isa::op::VGather &in, isa::LocationId location, RegisterId mask);

  CoreShadow &shadow;

private:
  /// Stands for UB, which may always hold undefined bytes.
  static constexpr uint64_t kMemory = uint64_t{1} << 63;
  /// This register and all after it share a bit, which stays once it is set.
  static constexpr RegisterId kFirstShared = 62;

  struct Registers {
    uint64_t inputs, results;
  };
  static uint64_t bitOf(RegisterId id) { return uint64_t{1} << std::min(id, kFirstShared); }
  static Registers registersOf(const Step &step, const Spread &spread);

  static Reading readingOf(const Step &step, const Spread &how, int64_t skipped = 0) {
    return {how.location, isa::Memory::ub, isa::Address::of(how.owner, step.immediate + skipped),
            how.move != Move::LoadBroadcast};
  }
  /// Does the commonest loads and stores of defined registers, and returns false for all others.
  bool passesDefined(const Step &step, const Spread &how) {
    if (how.move == Move::Store)
      ub.fill(step.immediate, kRegisterBytes, kDefined);
    return how.move == Move::Store ||
           (how.move == Move::Load && shadow.isDefined(readingOf(step, how), kRegisterBytes));
  }

  void clear(uint64_t bits);
  /// Must follow each change of a register's marks.
  void update(RegisterId id);
  void follow(const Step &step, const Spread &how);
  void move(const Step &step, const Spread &how);
  void load(const Step &step, const Spread &how);
  void store(const Step &step, const Spread &how);
  /// Runs a move that takes a mask, with the mask's own marks on the lanes that it decides.
  void choose(Move move, int width, Step step);
  void bitwise(const Step &step, uint8_t decisive);
  void reduce(const Step &step, const Spread &how);
  void cast(const Step &step, const Spread &how);

  const Machine &values;
  ShadowMemory &ub;
  /// The register after those of the function, which holds a mask's value during a step.
  RegisterId spare;
  /// Zero but for the registers in `undefined`.
  Machine marks;
  uint64_t undefined = kMemory;
};

} // namespace tlasim::sim
