#pragma once

#include "isa/assembly.h"
#include "sim/fault.h"
#include "sim/vector_unit.h"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cstring>
#include <random>
#include <set>

namespace tlasim::sim {

/// One vector function, given as assembly, on a vector unit with its own UB and one tensor.
/// Lines count from the start of the function's body.
class Bench {
public:
  static constexpr int64_t kUbBytes = 256 * 1024;
  static constexpr int kParameters = 3;

  explicit Bench(const std::string &body, std::string_view kind = "simd")
      : kernel(isa::assemble(fmt::format(".kernel k\n.function main kind=vector\n"
                                         ".function f kind={} parameters={} spill_slots=2\n{}\n",
                                         kind, kParameters, body),
                             "k.s")),
        call{kind == "simd" ? isa::Opcode::CallSimd : isa::Opcode::CallSimt, {1, 1, 1, 1}} {
    memory.tensors = tensors;
    memory.onChip[static_cast<size_t>(isa::Memory::ub)] = std::span(ub).first(kUbBytes);
  }

  using Arguments = std::array<int64_t, kParameters>;
  using Call = std::shared_ptr<const VectorCall>;

  Call plan(Arguments arguments = {}) { return unit.plan(call, arguments); }
  Call runNow(Arguments arguments = {}) { return unit.runNow(call, arguments, memory); }
  Call run(Arguments arguments = {}) {
    Call planned = plan(arguments);
    if (!planned)
      return runNow(arguments);
    planned->run(memory);
    return planned;
  }

  uint64_t get(int64_t offset, int64_t bytes) const {
    uint64_t value = 0;
    std::memcpy(&value, &ub[offset], bytes);
    return value;
  }
  void put(int64_t offset, int64_t bytes, uint64_t value) {
    std::memcpy(&ub[offset], &value, bytes);
  }
  void scramble(int64_t bytes) {
    std::mt19937_64 random(bytes);
    for (int64_t i = 0; i < bytes; i += 8)
      put(i, 8, random());
  }

  int lineOf(isa::LocationId location) const { return kernel.locations.at(location).line - 3; }

  /// Such as "misaligned at 2".
  std::string fault(Arguments arguments = {}) {
    try {
      run(arguments);
    } catch (const Fault &fault) {
      return fmt::format("{} at {}", nameOf(fault.kind), lineOf(fault.location));
    }
    return "none";
  }

  isa::Kernel kernel;
  isa::Command call;
  models::Chip chip = models::defaultChip(isa::Arch::dav3510);
  std::vector<std::byte> ub{kUbBytes + kOverReadSlack};
  std::vector<std::byte> tensor{1 << 16};
  std::array<std::span<std::byte>, 1> tensors{tensor};
  CoreMemory memory;
  /// Polling throws std::logic_error when this reaches zero.
  int pollsLeft = 1000;
  VectorUnit unit{kernel, chip, [this](const Access &access) { checkBounds(access); },
                  [this] {
                    if (--pollsLeft == 0)
                      throw std::logic_error("interrupted");
                  }};

private:
  void checkBounds(const Access &access) const {
    const Box &box = access.box;
    int64_t size = box.memory == isa::Memory::gm ? std::ssize(tensor) : kUbBytes;
    if (box.start.offset() < 0 || box.start.offset() + (access.overReads ? 1 : box.extent()) > size)
      throw Fault(traces::FindingKind::out_of_bounds, "outside");
  }
};

inline std::set<int64_t> bytesOf(const Footprint &footprint, AccessKind kind) {
  std::set<int64_t> bytes;
  for (const auto &[box, itsKind, overReads, location] : footprint)
    for (int64_t outer = 0; itsKind == kind && outer < box.axes[1].count; ++outer)
      for (int64_t i = 0; i < box.axes[0].count * box.bytes; ++i)
        bytes.insert(box.start.offset() + outer * box.axes[1].stride +
                     i / box.bytes * box.axes[0].stride + i % box.bytes);
  return bytes;
}

/// Calls `test` once for each Highway target of the host that the simulator is built for.
template <class F> void onEachTarget(F test) {
  for (int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if ((target & (HWY_SSE4 | HWY_SSSE3)) != 0)
      continue;
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    test();
  }
  hwy::SetSupportedTargetsForTest(0);
}

} // namespace tlasim::sim
