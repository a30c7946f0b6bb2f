#pragma once

#include "runtime/arguments.h"

namespace tlasim::runtime {

/// The launch with the chosen tensors moved elsewhere. `place` is called once for each stretch of
/// memory under them, and gives its new start, so tensors that overlap still do.
Launch relocate(const Launch &launch, const std::function<bool(size_t argument)> &isChosen,
                const std::function<std::byte *(std::span<std::byte> buffer)> &place);

/// The launch over copies of its tensors.
Launch copyOf(const Launch &launch, traces::TensorStorage &storage);

} // namespace tlasim::runtime
