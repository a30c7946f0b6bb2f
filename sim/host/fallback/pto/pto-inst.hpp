// Stands in for the PTO tile library, which PyPTO's kernels include even if they use no tile.
#pragma once

#include "c_api/asc_simd.h"

#define AICORE

namespace pto {}
