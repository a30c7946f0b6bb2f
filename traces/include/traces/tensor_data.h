#pragma once

#include "isa/layout.h"

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

/// Tensors as arrays on the host. An array's item is one element, or a byte of two fp4 elements.
namespace tlasim::traces {

/// Owns the bytes of tensors that come from files or samples.
class TensorStorage {
public:
  /// Zeros. Throws InputError, whose message starts with `what`, if the host cannot hold them.
  std::span<std::byte> allocate(int64_t bytes, std::string_view what);

private:
  struct Free {
    void operator()(std::byte *block) const { std::free(block); }
  };
  std::vector<std::unique_ptr<std::byte, Free>> blocks;
  int64_t total = 0;
};

/// Empty for a negative extent or an absurd size.
std::optional<int64_t> arrayBytes(std::span<const int64_t> shape, int64_t itemBytes);

/// The shape of the C-ordered array that holds a linear layout's elements densely.
std::vector<int64_t> denseShape(const isa::Layout &layout);

/// Copy between a linear layout of whole-byte elements and that array.
/// Elements that lie outside `strided` are left out.
void gather(const isa::Layout &layout, int64_t itemBytes, std::span<const std::byte> strided,
            std::span<std::byte> dense);
void scatter(const isa::Layout &layout, int64_t itemBytes, std::span<const std::byte> dense,
             std::span<std::byte> strided);

} // namespace tlasim::traces
