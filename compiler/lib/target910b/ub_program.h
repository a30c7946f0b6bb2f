#pragma once

#include "target910b/flag_pool.h"

namespace tlasim::compiler::a2 {

/// One bit for each lane of some width, 64 to a word.
using Words = llvm::SmallVector<Index, 4>;

/// Where the bytes of a register lie in UB.
struct Place {
  static constexpr int kUserMemory = -1;

  Index address;
  Index blockStride = isa::kBlockBytes;
  /// From one turn of a folded loop to the next.
  Index repeatStride = 0;
  int temporary = kUserMemory;
  /// In the user's memory: the address in the function as it was written, and the bytes from there.
  mlir::Value origin;
  int64_t extent = isa::kVectorBytes;
  /// It starts where its temporary or its origin does, with its blocks in a row.
  bool isPlain = true;
  /// In the user's memory, if masks show that the rest of the register has no effect. That may lie
  /// past the tile, where another pipe is at work, so it is not read.
  std::optional<Index> usedBytes;
  /// What dumps say of the user's tile.
  mlir::ArrayAttr notes;

  bool varies() const { return repeatStride.constant() != 0; }
  Place fromBlock(const Index &block) const;
  /// 0 for the first four blocks, 1 for the others.
  Place half(int64_t which) const { return fromBlock(4 * which); }
};

/// Whether these bytes of the user's memory may meet, in one turn of any loop around both.
bool mayOverlap(mlir::Value a, int64_t aBytes, mlir::Value b, int64_t bBytes);

/// One UB-to-UB instruction. Its operands after the result's are `sources`, with their strides,
/// then `scalars`, then `addresses`.
struct UbOp {
  Opcode opcode;
  DType type;
  Place dst;
  llvm::SmallVector<Place, 2> sources;
  Indices scalars;
  llvm::SmallVector<Place, 2> addresses;
  /// Empty for all lanes.
  Words mask;
  /// Otherwise one for each turn of the folded loop if `dst` varies, and else one.
  std::optional<Index> repeats;
  /// In a folded loop, it is issued once for each turn, since repeats cannot do its work.
  bool oneByOne = false;
};

/// The instructions of one vector function. It gives them their temporaries and barriers once all
/// are known.
class UbProgram : public Rewriter {
public:
  UbProgram(mlir::MLIRContext *context, FlagPool &flags) : Rewriter(context), flags(flags) {}

  /// With room for each turn of the folded loop if it `varies`.
  Place temporary(bool varies, int64_t bytes = isa::kVectorBytes);
  Place temporary(int64_t bytesPerTurn, int64_t moreBytes, int64_t repeatStride);

  void issue(UbOp op);
  /// Makes the latest instruction write to `dst` under this mask, if it alone made `result`, as
  /// `lanes` lanes of `width` bytes. Nothing else may read `result`.
  bool redirect(const Place &result, const Place &dst, int64_t width, int64_t lanes,
                const Words &mask);
  /// Must come before any other operation with an effect or a region.
  void flush();

  /// Lets the scalar unit work on UB. `body` may touch only these temporaries.
  void onScalarUnit(llvm::ArrayRef<Place> places, llvm::function_ref<void()> body);

  /// Temporaries from before a loop must last until its end.
  size_t position() const { return steps.size(); }
  void noteLoop(size_t start) { loops.emplace_back(start, steps.size()); }

  /// Runs `body` for strips of a loop's turns, and gives it the first turn of each. Undoes it all
  /// and returns false if something in it cannot be done for many turns at once.
  bool fold(const Index &turns, llvm::function_ref<void(const Index &)> body);
  /// The turns of the current strip; empty outside a folded loop.
  const std::optional<Index> &strip() const { return stripTurns; }
  void refuseFolding() { canFold = false; }

  /// Takes the longest strips whose temporaries fit in `room`, or else the shortest. Returns the
  /// bytes of the allocation that it uses.
  int64_t finish(mlir::Block &block, int64_t allocation, int64_t room);

private:
  struct Temporary {
    mlir::Operation *address;
    int64_t bytesPerTurn, moreBytes;
    int writes = 0;
    /// Twice the steps between which it is live.
    size_t first = 0, last = 0;
    bool isUsed = false;
    int64_t offset = 0, bytes = 0;
  };
  struct Step {
    /// Null for the scalar unit's work, and for what was dropped.
    mlir::Operation *op;
    llvm::SmallVector<Place, 1> written;
    llvm::SmallVector<Place, 3> read;
    /// Temporaries that it could overwrite as it reads them.
    llvm::SmallVector<int, 2> inPlace;
  };
  struct Folded {
    mlir::Operation *length;
    std::optional<int64_t> turns;
  };

  void emitOne(const UbOp &op, const Index &turn, const Index &repeats);
  void dropUnread();
  void findLifetimes();
  int64_t placeTemporaries(int64_t longestStrip);
  bool conflict(const Place &a, const Place &b) const;
  bool addBarriers(mlir::Block &block, const llvm::DenseMap<mlir::Operation *, const Step *> &byOp);
  void fillIn(mlir::Operation *placeholder, llvm::function_ref<Index()> value);

  FlagPool &flags;
  std::vector<Temporary> temporaries;
  std::vector<Step> steps;
  std::vector<std::pair<size_t, size_t>> loops;
  std::vector<Folded> foldedLoops;
  /// By temporary, the most turns that its loop can have.
  std::vector<int64_t> mostTurns;
  std::optional<UbOp> pending;
  std::optional<mlir::Location> pendingLocation;
  std::optional<Index> stripTurns;
  bool canFold = true;
};

} // namespace tlasim::compiler::a2
