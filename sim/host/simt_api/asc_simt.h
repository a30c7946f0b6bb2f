// Vector functions that run on threads.
#pragma once

#include "tlasim/scalar.h"

#include <math.h>

struct dim3 : tlasim_host::Extent {
  tlasim_host::Site at;

  dim3(uint32_t x = 1, uint32_t y = 1, uint32_t z = 1, TLASIM_AT) : Extent{x, y, z}, at(at) {}
};

#define threadIdx (tlasim_chip->place->thread)
#define blockDim (tlasim_chip->place->threads)

// Rounded once, as the model's instructions are.
#define expf(x) float(__builtin_exp(float(x)))
#define logf(x) float(__builtin_log(float(x)))
#define powf(x, y) float(__builtin_pow(float(x), float(y)))

inline void asc_syncthreads(TLASIM_AT) { tlasim_host::issue(at, tlasim_host::op_sync_threads, {}); }

template <auto Function, class... Arguments>
void asc_vf_call(dim3 threads, Arguments... arguments) {
  tlasim_host::callVector(threads.at, &threads, [=] { Function(arguments...); });
}

/// A `__simd_vf__` function queues itself.
template <auto Function, class... Arguments> void asc_vf_call(Arguments... arguments) {
  Function(arguments...);
}
