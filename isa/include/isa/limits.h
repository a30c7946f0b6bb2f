#pragma once

#include <cstddef>

namespace tlasim::isa {

/// Of branches, loops and regions. The compiler and the Ascend C writer recurse once for each.
constexpr size_t kMaxNesting = 256;
/// Of a kernel.bin, and of a file of assembly or MLIR.
constexpr size_t kMaxKernelFileBytes = size_t{256} << 20;
/// Of one file of hand-written C++.
constexpr size_t kMaxCppFileBytes = size_t{64} << 20;

} // namespace tlasim::isa
