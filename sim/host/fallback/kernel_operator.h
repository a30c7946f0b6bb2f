// The few parts of Ascend C's class API that small functions use, over the C API.
#pragma once

#include "c_api/asc_simd.h"
#include "simt_api/asc_simt.h"
#include "utils/debug/asc_printf.h"

namespace AscendC {

inline int64_t GetBlockIdx() {
  return asc_get_block_idx() * asc_get_sub_block_num() + asc_get_sub_block_id();
}
inline int64_t GetBlockNum() { return asc_get_block_num(); }
inline int64_t GetSubBlockIdx() { return asc_get_sub_block_id(); }
inline int64_t GetSubBlockNum() { return asc_get_sub_block_num(); }

#define TLASIM_EVENTS(a, b) a##_##b = PIPE_##a * 8 + PIPE_##b, b##_##a = PIPE_##b * 8 + PIPE_##a
// clang-format off
enum class HardEvent {
  TLASIM_EVENTS(MTE2, V), TLASIM_EVENTS(MTE3, V), TLASIM_EVENTS(MTE2, MTE3), TLASIM_EVENTS(S, V),
  TLASIM_EVENTS(S, MTE2), TLASIM_EVENTS(S, MTE3), TLASIM_EVENTS(MTE2, MTE1), TLASIM_EVENTS(MTE1, M),
  TLASIM_EVENTS(M, FIX), TLASIM_EVENTS(FIX, S), TLASIM_EVENTS(FIX, MTE2),
};
// clang-format on
#undef TLASIM_EVENTS

template <HardEvent Event> void SetFlag(int32_t id, TLASIM_AT) {
  set_flag(pipe_t(int(Event) / 8), pipe_t(int(Event) % 8), id, at);
}
template <HardEvent Event> void WaitFlag(int32_t id, TLASIM_AT) {
  wait_flag(pipe_t(int(Event) / 8), pipe_t(int(Event) % 8), id, at);
}
template <pipe_t Pipe> void PipeBarrier(TLASIM_AT) { pipe_barrier(Pipe, at); }

/// Only those in UB.
enum class TPosition { VECIN, VECOUT, VECCALC };

template <class T, int Memory> class TensorIn {
public:
  TensorIn() = default;
  TensorIn(TPosition, uint32_t address, uint32_t) : first(tlasim_host::OnChip<Memory>(address)) {}

  void SetGlobalBuffer(T *address, uint64_t = 0) { first = address; }
  T *GetPhyAddr() const { return first; }
  T GetValue(uint64_t index, TLASIM_AT) const { return loadScalar(first + index, at); }
  void SetValue(uint64_t index, T value, TLASIM_AT) const { storeScalar(first + index, value, at); }
  TensorIn operator[](uint64_t offset) const {
    TensorIn rest = *this;
    rest.first += offset;
    return rest;
  }

private:
  T *first = nullptr;
};
template <class T> using GlobalTensor = TensorIn<T, tlasim_host::Memory_gm>;
template <class T> using LocalTensor = TensorIn<T, tlasim_host::Memory_ub>;

// Both move only whole blocks.
template <class T>
void DataCopy(const LocalTensor<T> &dst, const GlobalTensor<T> &src, uint32_t count, TLASIM_AT) {
  asc_copy_gm2ub(dst.GetPhyAddr(), src.GetPhyAddr(), count * sizeof(T) / 32 * 32, at);
}
template <class T>
void DataCopy(const GlobalTensor<T> &dst, const LocalTensor<T> &src, uint32_t count, TLASIM_AT) {
  asc_copy_ub2gm(dst.GetPhyAddr(), src.GetPhyAddr(), count * sizeof(T) / 32 * 32, at);
}

} // namespace AscendC
