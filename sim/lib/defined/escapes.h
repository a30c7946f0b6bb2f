#pragma once

#include "chip/operation.h"
#include "sim/marks.h"

namespace tlasim::sim {

/// The undefined part of one instruction's write to global memory.
struct SpoiltBytes {
  Mark mark = kDefined;
  /// The first stretch.
  isa::Address start{0};
  int64_t length = 0;
  int64_t total = 0;
  /// All that the instruction writes.
  int64_t written = 0;

  void add(isa::Address address, int64_t bytes, Mark itsMark) {
    if (itsMark == kDefined)
      return;
    if (total == 0)
      *this = {itsMark, address, 0, 0, written};
    if (address == start + length)
      length += bytes;
    total += bytes;
  }
};

/// A place where an undefined value has an effect.
struct Escape {
  isa::Opcode opcode{};
  isa::LocationId location = isa::kNoLocation;
  Mark mark = kDefined;
  /// The operand that it decides; empty if it reaches global memory.
  std::string_view operand;
  SpoiltBytes bytes;
  Occasion occasion;
  int64_t count = 1;

  bool isPartial() const { return bytes.total < bytes.written; }
};

/// The first escape of each sort, and how often it came.
class Escapes {
public:
  void add(Escape escape) {
    auto same = std::ranges::find_if(list, [&](const Escape &old) {
      return old.location == escape.location && old.opcode == escape.opcode &&
             old.mark == escape.mark && old.isPartial() == escape.isPartial();
    });
    escape.occasion = occasion;
    if (same == list.end())
      list.push_back(escape);
    else
      ++same->count;
  }
  void add(isa::Opcode opcode, isa::LocationId location, const SpoiltBytes &bytes) {
    if (bytes.total > 0)
      add({opcode, location, bytes.mark, {}, bytes});
  }

  std::vector<Escape> list;
  /// Of the instruction that runs.
  Occasion occasion;
};

} // namespace tlasim::sim
