#pragma once

#include "isa/kernel.h"
#include "vector/handlers.h"
#include "vector/lane_mask.h"
#include "vector/register_marks.h"

#include <functional>
#include <optional>
#include <vector>

namespace tlasim::sim {

/// Collects the steps of one call, or runs each at once. It follows what registers hold, so a mask
/// or scalar that is known costs a step only when lanes need it, and none while it is in place.
class StepBuilder {
public:
  // The machine's registers: vectors, masks, those below, then the spill slots.
  static constexpr RegisterId kFirstMask = isa::kVectorRegisters;
  static constexpr RegisterId kAllLanesMask = kFirstMask + isa::kMaskRegisters;
  /// Two registers for the inner values of one instruction.
  static constexpr RegisterId kScratch = kAllLanesMask + 1;
  static constexpr RegisterId kFirstSplat = kScratch + 2;
  static constexpr RegisterId kSplats = 8;
  static constexpr RegisterId kFirstSpill = kFirstSplat + kSplats;

  static size_t registerCount(const isa::Function &function) {
    return kFirstSpill + 2 * static_cast<size_t>(function.spillSlots);
  }
  static RegisterId maskId(int64_t operand);
  static RegisterId spillId(int64_t slot, bool isMask) { return kFirstSpill + 2 * slot + isMask; }

  /// With a machine, steps run at once and are not kept.
  StepBuilder(const isa::Function &function, const Machine *machine, RegisterMarks *marks);

  void add(const Step &step, Spread spread);
  void move(Move move, int width, Step operands, Mark scalar = kDefined) {
    operands.run = moveHandler(move, width);
    add(operands, Spread::moving(move, width, scalar));
  }
  /// Names the instruction and the address of the loads that follow.
  void readFrom(isa::LocationId location, isa::Address address);

  /// Every register but the scratch ones passes through these before it enters a step, and the
  /// inputs before the results.
  RegisterId input(RegisterId id) {
    if (!contents[id].inPlace)
      putInPlace(id);
    return id;
  }
  RegisterId result(RegisterId id) {
    contents[id] = {.isKnown = false, .inPlace = true};
    return id;
  }

  /// A register with `value`, or the argument with that number, in every lane.
  RegisterId splat(int64_t value, int width, bool isArgument = false);

  /// Null if the mask depends on data.
  const LaneMask *known(RegisterId id) const {
    return contents[id].isKnown ? &contents[id].value : nullptr;
  }
  /// Empty only if the mask depends on data and steps do not run at once.
  std::optional<LaneMask> read(RegisterId id) const;
  void set(RegisterId id, const LaneMask &value);
  void copy(RegisterId dst, RegisterId src);

  std::vector<Step> steps;
  /// One for each step.
  std::vector<Spread> spreads;
  /// Null unless steps run at once, on a memory with a shadow.
  RegisterMarks *const marks;
  /// Of the scalar that the instruction at hand puts in lanes or stores.
  Mark scalarMark = kDefined;
  /// If set, it runs each step that runs at once.
  std::function<void(const Step &, const Spread &)> runner;

private:
  /// All registers start as a known zero. Otherwise only masks are known.
  struct Content {
    bool isKnown = true;
    bool inPlace = false;
    LaneMask value;
  };
  struct Splat {
    int64_t value = 0;
    int width = 0;
    bool isArgument = false;
    Mark mark = kDefined;

    bool operator==(const Splat &) const = default;
  };

  void putInPlace(RegisterId id);

  const Machine *machine;
  std::vector<Content> contents;
  std::array<Splat, kSplats> splats{};
  size_t oldestSplat = 0;
  isa::LocationId reader = isa::kNoLocation;
  int16_t owner = 0;
};

} // namespace tlasim::sim
