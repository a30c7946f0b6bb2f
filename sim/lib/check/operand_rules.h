#pragma once

#include "check/finding_log.h"
#include "sim/footprint.h"

#include <array>
#include <vector>

namespace tlasim::sim {

struct FractalRun;
struct MatrixLoad;
struct Mmad;

/// Two of the 910B's transposing loads into L0 cannot put every tile where the 950's do. This finds
/// the mmad that would give other values for it.
class OperandRules {
public:
  OperandRules(const isa::Kernel &kernel, int clusters, FindingLog &findings)
      : kernel(kernel), findings(findings), memories(clusters) {}

  /// For an instruction that has a footprint.
  void started(const Operation &operation);

private:
  struct Fractal {
    Happening load;
    /// Of a square of 8-bit elements.
    bool isSecondHalf = false;
    /// Unless zero, the fractals in each row of the matrix of 32-bit elements that it came with.
    int64_t rowLength = 0;
    bool isInFirstRow = false;
  };

  /// Empty until there is something to remember.
  std::vector<Fractal> &fractalsOf(const Operation &operation, isa::Memory memory);
  void note(const Operation &operation, isa::Memory memory, isa::Address at,
            const Fractal &fractal);
  void see(const FractalRun &load, const Operation &operation);
  void see(const MatrixLoad &load, const Operation &operation);
  void see(const Mmad &mmad, const Operation &operation);
  void report(const Fractal &fractal, const Box &box, const Operation &mmad);

  const isa::Kernel &kernel;
  FindingLog &findings;
  /// By cluster, L0A and L0B.
  std::vector<std::array<std::vector<Fractal>, 2>> memories;
};

} // namespace tlasim::sim
