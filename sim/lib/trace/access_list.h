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
  /// False if the file could not be written.
  bool finish() { return static_cast<bool>(file.flush()); }

private:
  const Run &run;
  std::ofstream file;
};

} // namespace tlasim::sim
