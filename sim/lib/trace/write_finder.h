#pragma once

#include "chip/operation.h"
#include "sim/last_writes.h"

namespace tlasim::sim {

/// Follows the writes to some bytes of global memory.
class WriteFinder final : public Observer {
public:
  WriteFinder(const Launch &launch, std::span<const BytesOfTensor> asked);

  void dispatched(CoreId, const Operation &, double, const ExecutionContext &,
                  std::span<const Interpreter::ActiveLoop>) override {}
  void started(CoreId core, const Operation &operation, const Timing &timing,
               const Footprint &footprint) override;

  LastWrites take(const isa::Kernel &kernel);

private:
  struct Byte {
    int64_t offset;
    /// Its place in the question.
    size_t place;
  };

  /// Gives the bytes of one tensor that lie in the box to the next write, and tells if any do.
  bool claim(size_t tensor, int64_t start, const Box &box);
  int64_t hostAddress(int64_t argument) const;

  const Launch &launch;
  std::span<const BytesOfTensor> asked;
  std::vector<std::vector<Byte>> sorted;
  std::vector<Occasion> occasions;
  LastWrites found;
};

} // namespace tlasim::sim
