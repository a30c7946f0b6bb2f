#pragma once

#include "sim/simulate.h"

namespace tlasim::sim {

struct BytesOfTensor {
  int64_t argument = 0;
  /// From the tensor's pointer, in any order.
  std::vector<int64_t> offsets;
};

/// What one instruction wrote to global memory on one occasion.
struct GlobalWrite {
  isa::LocationId location = isa::kNoLocation;
  isa::FunctionKind coreKind{};
  /// Among the cores of its kind.
  int core = 0;
  /// Counted from the pointer of the tensor that was asked about.
  int64_t firstByte = 0, lastByte = 0;
  int64_t bytes = 0;
};

struct LastWrites {
  static constexpr int32_t kNeverWritten = -1;

  std::vector<GlobalWrite> writes;
  /// For each tensor and offset that was asked about, an index into `writes`.
  std::vector<std::vector<int32_t>> writerOf;
  /// The line of a write with its callers, core, block and iteration. It refers to the kernel.
  std::function<traces::FindingLocation(int32_t write)> locate;
};

/// Times the recorded launch again, to see what last wrote these bytes, through an alias too.
LastWrites findLastWrites(const isa::Kernel &kernel, const Recording &recording,
                          std::span<const BytesOfTensor> asked,
                          const std::function<bool()> &interrupted = {});

} // namespace tlasim::sim
