// The vendor's C API, as far as the chip model has instructions for it.
#pragma once

#if defined(__CPU_SIM)
#include "tlasim/tile_library.h"
#else
#include "tlasim/copies.h"
#include "tlasim/registers.h"
#endif
