#pragma once

// Include before any Highway header. Each target compiles every kernel again, so only AVX-512,
// AVX2, NEON and the portable fallback are built. All of them have vectors of a fixed size.
#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS                                                                       \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#endif
