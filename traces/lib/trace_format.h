#pragma once

#include "hdf5_file.h"

namespace tlasim::traces {

constexpr hdf5::Format kTraceFormat{"tla-sim trace", 1};

} // namespace tlasim::traces
