#pragma once

#include "target910b/mask_words.h"

namespace tlasim::compiler::a2 {

/// The lanes of one width that a mask enables: known to the scalar unit, or else bits in UB.
struct Enabled {
  int64_t width = 1;
  Words words;
  std::optional<Place> bits;

  static Enabled all(int64_t width) { return {width, everyLane(width)}; }
  bool isAll() const { return !bits && enablesAll(words, width); }
};

/// A register's second operand.
struct LaneOperand {
  std::optional<Place> place;
  Index scalar = 0;
};

/// The 950's operations on registers, each made of the 910B's instructions. What no vector
/// instruction can do is left to the scalar unit. Results are new temporaries.
///
/// The 950 leaves the narrow side of a cast spread over the wide lanes, and the 910B packs it. Such
/// a `dense` place has elements of `width` bytes, which stand for lanes `pitch` bytes apart.
class UbLanes : public UbProgram {
public:
  using UbProgram::UbProgram;

  // ub_moves.cpp

  /// Computes the lane numbers that later operations may need. It is dropped if none does.
  void begin();

  Place fill(DType type, const Index &value, bool varies = false);
  Place zeros(bool varies) { return fill(DType::u32, 0, varies); }
  /// Of `lanes` elements, those that the mask enables; all if it is empty.
  void copy(const Place &dst, const Place &src, int64_t width, int64_t lanes,
            const Words &mask = {});
  /// The same for a source that nothing else reads.
  void move(const Place &dst, const Place &src, int64_t width, int64_t lanes,
            const Words &mask = {});
  Place copyOf(const Place &src, int64_t bytes = isa::kVectorBytes);
  Place select(const Enabled &mask, const Place &a, const Place &b);
  /// With zeros outside the mask.
  Place keep(const Place &src, const Enabled &mask);

  Place spread(const Place &dense, int64_t width, int64_t pitch, int64_t slot);
  Place compact(const Place &src, int64_t width, int64_t pitch, int64_t slot);
  Place interleave(const Place &a, const Place &b, int64_t width);
  Place deinterleave(const Place &a, const Place &b, int64_t width, int64_t parity);
  Place squeeze(const Place &src, const Enabled &mask);

  /// Block i is filled with element i from there on, or every block with the first.
  Place elementsToBlocks(const Place &src, int64_t width, bool onlyFirst);
  Place loadUnaligned(const Place &src, int64_t width, const std::optional<Index> &usedBytes);
  Place gather(const Place &src, const Place &indices, const Enabled &mask);
  void storeFirst(const Place &dst, const Place &src, int64_t width);
  void storeUnaligned(const Place &dst, const Place &src, const Enabled &mask);

  Words wordsOf(const Enabled &mask);
  Place bitsOf(const Enabled &mask);

  // ub_arithmetic.cpp

  /// For a register instruction that works lane by lane. Lanes outside the mask become zero, unless
  /// they are `unread`.
  Place compute(Opcode opcode, DType type, const Place &a, const LaneOperand &b,
                const Enabled &mask, bool unread);
  Place compute(Opcode opcode, DType type, const Place &a, const LaneOperand &b = {});
  /// Adds each turn's lanes to `total`, in order. Only for what `canAccumulate`.
  void accumulate(Opcode opcode, DType type, const Place &total, const Place &lanes);
  static bool canAccumulate(Opcode opcode, DType type);

  Enabled compare(isa::Comparison test, DType type, const Place &a, const LaneOperand &b);
  /// For `pand`, `por` and `pxor`.
  Enabled maskLogic(Opcode opcode, const Enabled &a, const Enabled &b);
  /// Dense on both sides, for a cast that the 950 has. A mask needs one that the 910B has too.
  Place cast(DType to, DType from, const Place &src, isa::Rounding rounding, bool saturate,
             const Words &mask = {});
  Place arange(DType type, const Index &base, bool descending);
  /// With `onlyFirst`, the lanes after the first are not defined.
  Place reduce(Opcode opcode, DType type, const Place &src, const Enabled &mask, bool onlyFirst);

private:
  static DType unsignedOf(int64_t width);

  /// One instruction over all lanes, or those of the mask.
  Place apply(Opcode opcode, DType type, llvm::ArrayRef<Place> sources, const Indices &scalars = {},
              const Words &mask = {});
  Place convert(DType to, DType from, const Place &src, const Words &mask = {});
  Place shift(Opcode opcode, DType type, const Place &src, int64_t count);
  Place placeOf(const LaneOperand &operand, DType type);
  /// A register from the first four blocks of each.
  Place byHalves(bool varies, llvm::function_ref<Place(int64_t half)> halfOf);
  /// One u32 for each lane of this width, from the lanes' numbers.
  Place offsets(int64_t width, llvm::function_ref<Place(const Place &numbers)> offsetOf);
  /// For 32-bit lanes 2i and 2i + 1, the offset of element i.
  Place halvedLaneOffsets();
  Place selectBytes(const Place &bits, const Place &a, const Place &b, bool varies);
  /// From a bit for each 64-bit lane, one for each of its halves.
  Enabled bitsOfHalves(const Place &bits);
  void gatherInto(const Place &dst, const Place &src, const Place &offsets, int64_t width,
                  const Words &mask = {});

  Place computeBitwise(Opcode opcode, const Place &a, const LaneOperand &b, const Words &mask = {});
  Place computeWidened(Opcode opcode, DType type, const Place &a, const LaneOperand &b);
  Place computeByScalar(Opcode opcode, DType type, const Place &a, const LaneOperand &b);
  Enabled compareWidened(isa::Comparison test, DType type, const Place &a, const Place &b);
  Enabled compareByScalar(isa::Comparison test, DType type, const Place &a, const Place &b);
  Enabled compareNatively(isa::Comparison test, DType type, const Place &a, const LaneOperand &b);
  Place widenInteger(DType to, DType from, const Place &src);
  Place narrowInteger(DType to, DType from, Place src, bool saturate);
  Place sumByScalar(DType type, const Place &src);
  Place extremeByScalar(Opcode opcode, DType type, const Place &src, const Words &mask);

  /// A register may reach past its allocation, which a vector instruction may read and the scalar
  /// unit may not. So that gets a copy of the user's memory.
  Place forScalarUnit(const Place &src);
  /// For an instruction that reads all lanes, used or not.
  Place forWholeRead(const Place &src);

  // For the scalar unit, inside onScalarUnit.
  Index elementAddress(const Place &place, DType type, const Index &lane);
  Index loadElement(const Place &place, DType type, const Index &lane);
  void storeElement(const Place &place, DType type, const Index &lane, const Index &value);
  /// A register whose lanes the scalar unit works out one by one.
  Place byLane(DType type, llvm::ArrayRef<Place> sources,
               llvm::function_ref<Index(const Index &lane)> valueOf);

  /// 0 to 63, as i32.
  Place laneNumbers;
};

} // namespace tlasim::compiler::a2
