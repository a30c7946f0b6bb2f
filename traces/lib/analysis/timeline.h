#pragma once

#include "trace_description.h"

#include <array>
#include <span>

namespace tlasim::traces {

TLASIM_ENUM(Role, work, wait, signal)

/// The order in which data flows through a cluster.
constexpr std::array kPipesInFlowOrder{isa::Pipe::S,   isa::Pipe::MTE2, isa::Pipe::MTE1,
                                       isa::Pipe::M,   isa::Pipe::FIX,  isa::Pipe::V,
                                       isa::Pipe::MTE3};

/// A line of a source file, whatever called it. The default is no line.
struct Line {
  int64_t file = -1, number = 0;

  auto operator<=>(const Line &) const = default;
};

/// A trace, with its events in the order of each pipe and of each program.
class Timeline {
public:
  explicit Timeline(const Trace &trace);

  const Event &operator[](Row row) const { return trace.events[row]; }
  std::span<const Row> lane(size_t core, isa::Pipe pipe) const {
    return lanes[core][static_cast<size_t>(pipe)];
  }
  std::span<const Row> program(size_t core) const { return programs[core]; }
  Row previousInLane(Row row) const;
  Row previousInProgram(Row row) const;
  /// The event of a finding's location, or else the likeliest at its line.
  Row find(const FindingLocation &location) const;

  Role roleOf(const Event &event) const { return roles[event.operation]; }
  const std::string &operationOf(const Event &event) const {
    return trace.operations[event.operation];
  }
  bool isUnfinished(Row row) const { return row >= std::ssize(trace.events) - trace.unfinished; }
  /// Pipe S also has the scalar unit's arithmetic.
  int64_t busyCycles(size_t core, isa::Pipe pipe) const {
    return busy[core][static_cast<size_t>(pipe)];
  }
  double microseconds(int64_t cycles) const { return cycles / trace.chip.clockMhz; }
  double shareOf(double cycles) const { return trace.cycles > 0 ? cycles / trace.cycles : 0; }

  Line lineOf(int64_t location) const;
  SourceLine sourceOf(Line line) const;
  /// Its `file`, `line` and `text`, and then the fields of `more`.
  Json describe(Line line, const Json &more) const;

  const Trace &trace;
  /// Those that ran anything.
  std::vector<size_t> usedCores;

private:
  Row findBySequence(size_t core, uint32_t sequence) const;

  std::vector<std::array<std::vector<Row>, isa::kPipeCount>> lanes;
  std::vector<std::array<int64_t, isa::kPipeCount>> busy;
  std::vector<std::vector<Row>> programs;
  std::vector<Role> roles;
};

} // namespace tlasim::traces
