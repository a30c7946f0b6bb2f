#pragma once

#include "isa/kernel.h"
#include "vector/step.h"

#include <boost/container/static_vector.hpp>

#include <optional>
#include <span>
#include <vector>

namespace tlasim::sim {

/// The registers that one instruction of a SIMD function reads and writes. Spill slots count too.
struct RegisterFlow {
  boost::container::static_vector<RegisterId, 3> inputs, results;
  std::optional<RegisterId> mask;
  /// Bytes of its widest lane.
  int width = 1;
  /// A scalar operand may come from a scalar load.
  bool usesLoadedScalar = false;
};

/// One entry for each instruction.
std::vector<RegisterFlow> describeFlow(const isa::Function &function);

/// Follows a call backwards, to tell how many leading bytes of each register go into a store.
/// The other lanes of a load lie past the user's tile.
class UsedBytes {
public:
  /// Of a register that nothing reads.
  static constexpr int kUnread = -1;

  UsedBytes(size_t registers, int atEnd) : used(registers, atEnd) {}

  /// Steps back over an instruction whose mask enables nothing from byte `maskEnd` on, and returns
  /// the used bytes of its results.
  int stepBack(const isa::Instruction &instruction, const RegisterFlow &flow, int maskEnd);

private:
  void use(RegisterId id, int bytes, int width);

  std::vector<int> used;
};

} // namespace tlasim::sim
