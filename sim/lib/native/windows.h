#pragma once

#include "isa/kernel.h"
#include "sim/core_memory.h"
#include "sim/simulate.h"

#include <functional>
#include <memory>

namespace tlasim::sim {

/// What the pointers of hand-written code point to: address ranges for the tensors and for UB, far
/// apart, whose pages are copied in when they are touched and compared when they are closed. So a
/// stray access reaches none of the host's data, and one range serves the UB of every core.
class Windows {
public:
  /// Bytes that raw stores have changed. Those that they left as they were are not known.
  struct Change {
    isa::Memory memory;
    isa::Address start;
    std::span<const std::byte> bytes;
    /// The first store into their page.
    uintptr_t instruction;
  };

  /// `memory` is that of any core. Throws InputError if the host has no room.
  Windows(const isa::Kernel &kernel, const Launch &launch, const CoreMemory &memory,
          int64_t ubBytes);

  void *pointerTo(isa::Memory memory, isa::Address address) const;
  /// An on-chip address gets the allocation that holds it as its owner.
  isa::Address addressOf(isa::Memory memory, uintptr_t pointer) const;
  /// The memory whose range the pointer lies in or near.
  std::optional<isa::Memory> memoryNear(uintptr_t pointer) const;

  /// Pages of UB come from here. No page may be open.
  void show(std::span<std::byte> ub) { ranges.front().home = ub; }
  /// For a faulting access: opens its page, or else makes it writable. Safe in a signal handler.
  bool admit(uintptr_t address, uintptr_t instruction);
  bool hasOpenPages() const { return !pages.empty(); }
  bool hasWrites() const;
  /// Closes all pages. `wrote` learns of each page of UB that was written at all, by its offset.
  void close(const std::function<void(const Change &)> &changed,
             const std::function<void(int64_t offset, int64_t bytes)> &wrote);
  void discard() {
    close([](const Change &) {}, [](int64_t, int64_t) {});
  }

private:
  struct Unmap {
    size_t bytes;
    void operator()(std::byte *start) const;
  };
  using Mapping = std::unique_ptr<std::byte, Unmap>;
  /// UB, or tensors that overlap.
  struct Range {
    Mapping mapping;
    std::byte *start;
    std::span<std::byte> home;
    std::vector<size_t> tensors;
    /// By page: 0 if closed, 1 if readable, 2 if written.
    std::vector<uint8_t> states;
    /// Each written page as it was before, and the instruction that first wrote it.
    Mapping twins;
    std::vector<uintptr_t> writers;
  };
  struct Page {
    Range *range;
    size_t number;
  };

  static Mapping reserve(size_t bytes, int protection, uintptr_t at = 0);
  void addRange(Mapping mapping, size_t margin, std::span<std::byte> home,
                std::vector<size_t> tensors);
  const Range *rangeNear(uintptr_t pointer) const;
  void compare(const Page &page, const std::function<void(const Change &)> &changed) const;

  const isa::Kernel &kernel;
  const Launch &launch;
  std::span<const std::span<std::byte>> tensors;
  size_t pageBytes;
  /// UB comes first.
  std::vector<Range> ranges;
  /// The open ones. It has room for all, since a signal handler must not allocate.
  std::vector<Page> pages;
};

} // namespace tlasim::sim
