#pragma once

#include "isa/types.h"

#include <string>
#include <vector>

namespace tlasim::runtime {

/// A declaration such as `__ubuf__ float x[64]`.
struct OnChipArray {
  std::string name;
  isa::Memory memory{};
  std::string file;
  int line = 0;

  bool operator==(const OnChipArray &) const = default;
};

/// Turns preprocessed Ascend C into plain C++ with the same lines:
///
///   (__ubuf__ T *)x      the address x, as a pointer into that memory's range
///   __ubuf__ T a[n];     a reference to allocation `firstArray` + its index in `arrays`
///   __simd_vf__ f() {}   a function that queues its body on pipe V
///
/// Adds to `arrays` those that it lacks. Throws NativeBuildError.
std::string rewriteForHost(std::string_view text, size_t firstArray,
                           std::vector<OnChipArray> &arrays);

} // namespace tlasim::runtime
