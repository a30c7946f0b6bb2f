#pragma once

#include "sim/footprint.h"

#include <string>
#include <string_view>

namespace tlasim::sim {

/// Checks one instruction's operands and collects its boxes. Every refusal throws Fault.
class FootprintBuilder {
public:
  explicit FootprintBuilder(isa::Opcode opcode) : opcode(opcode) {}

  [[noreturn]] void refuse(const std::string &reason) const;
  /// `what` is a plural, such as "rows".
  void limit(int64_t count, int64_t most, std::string_view what) const;

  /// `count` runs in `memory`, `stride` bytes apart. On chip the stride must be a multiple of
  /// `unit`. A single run has no use for a stride, so then any will do.
  Box::Axis axis(isa::Memory memory, int64_t count, int64_t stride, std::string_view what,
                 int64_t unit = isa::kBlockBytes) const;

  /// Leaves out an empty box, and joins runs that touch.
  void add(Access access);
  void read(const Box &box) { add({box, AccessKind::Read}); }
  void write(const Box &box) { add({box, AccessKind::Write}); }

  /// Rows of `rowBytes`, cut into groups of `groupBytes`. A group's rows follow each other from
  /// `access.box.start`, and `groupStride` parts the groups. The last group may be part empty.
  void addGroups(Access access, int64_t rows, int64_t rowBytes, int64_t groupBytes,
                 int64_t groupStride);

  /// How a copy that may be atomic changes its destination.
  AccessKind writeKind(isa::Atomic atomic, isa::DType type) const;

  Footprint take() { return std::move(footprint); }

private:
  isa::Opcode opcode;
  Footprint footprint;
};

} // namespace tlasim::sim
