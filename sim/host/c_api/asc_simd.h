// The vendor's C API, as far as the chip model has instructions for it.
#pragma once

#if defined(__CPU_SIM)
#include "tlasim/tile_library.h"
#elif __NPU_ARCH__ == 2201
#include "tlasim/copies_910b.h"
#include "tlasim/ub_vectors.h"
#else
#include "tlasim/copies_950.h"
#include "tlasim/registers.h"
#endif
