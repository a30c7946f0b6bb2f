#pragma once

#include "models/chip.h"
#include "runtime/arguments.h"

#include <filesystem>

namespace tlasim::runtime {

/// Writes `folder/<n>-<kernel>/{kernel.bin,case.h5}` of a launch that has not run yet, and gives
/// that path. `<n>` is one more than the highest there, also when several processes capture.
std::filesystem::path capture(const std::filesystem::path &folder, const isa::Kernel &kernel,
                              const models::Chip &chip, const Launch &launch,
                              const traces::Poll &poll = {});

/// The chip that a case was captured on. Throws InputError, whose message starts with `fileName`.
models::Chip chipOf(const traces::Case &recorded, const std::string &fileName);

} // namespace tlasim::runtime
