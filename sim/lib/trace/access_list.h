#pragma once

#include "chip/operation.h"

#include <filesystem>
#include <fstream>

namespace tlasim::sim {

struct Run;

/// Writes a line of JSON for each instruction, with the exact bytes that it touches.
class AccessList final : public Observer {
public:
  AccessList(const Run &run, const std::filesystem::path &path);

  void dispatched(CoreId, const Operation &, double, const ExecutionContext &,
                  std::span<const Interpreter::ActiveLoop>) override {}
  void started(CoreId core, const Operation &operation, const Timing &timing,
               const Footprint &footprint) override;
  /// Throws InputError if the file could not be written, as `started` may.
  void finish();

private:
  void check() const;

  const Run &run;
  std::ofstream file;
  int64_t lines = 0;
};

} // namespace tlasim::sim
