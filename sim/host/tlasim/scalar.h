// The scalar unit: its place in the launch, its modes, its accesses, and synchronisation.
#pragma once

#include "tlasim/language.h"

enum pipe_t {
  PIPE_S = tlasim_host::Pipe_S,
  PIPE_V = tlasim_host::Pipe_V,
  PIPE_M = tlasim_host::Pipe_M,
  PIPE_MTE1 = tlasim_host::Pipe_MTE1,
  PIPE_MTE2 = tlasim_host::Pipe_MTE2,
  PIPE_MTE3 = tlasim_host::Pipe_MTE3,
  PIPE_FIX = tlasim_host::Pipe_FIX,
  PIPE_ALL = tlasim_host::Pipe_ALL,
};
// clang-format off
enum event_t : int64_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };
// clang-format on
enum cache_line_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum dcci_dst_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
enum mem_dsb_t { DSB_ALL, DSB_DDR, DSB_UB, DSB_SEQ };

/// Holds the API, which so finds the helpers; a directive at the end makes it global.
namespace tlasim_host::api {

inline int64_t asc_get_block_idx() { return tlasim_chip->place->block; }
inline int64_t asc_get_block_num() { return tlasim_chip->place->blockCount; }
inline int64_t asc_get_sub_block_id() { return tlasim_chip->place->subBlock; }
inline int64_t asc_get_sub_block_num() { return tlasim_chip->place->subBlockCount; }
inline int64_t get_block_idx() { return asc_get_block_idx(); }
inline int64_t get_block_num() { return asc_get_block_num(); }
inline int64_t get_subblockid() { return asc_get_sub_block_id(); }
inline int64_t get_subblockdim() { return asc_get_sub_block_num(); }
constexpr int64_t asc_get_vf_len() { return 256; }
constexpr uint64_t asc_get_phy_buf_addr(uint64_t offset) { return offset; }
constexpr uint64_t get_imm(uint64_t value) { return value; }

template <int64_t (*Read)()> struct BuiltIn {
  operator int64_t() const { return Read(); }
};
constexpr BuiltIn<asc_get_block_idx> block_idx;
constexpr BuiltIn<asc_get_block_num> block_num;

inline int64_t asc_get_ctrl() { return modes().ctrl; }
inline void asc_set_ctrl(uint64_t bits) { modes().ctrl = bits; }
inline int64_t get_ctrl() { return asc_get_ctrl(); }
inline void set_ctrl(uint64_t bits) { asc_set_ctrl(bits); }
constexpr uint64_t sbitset1(uint64_t bits, int64_t bit) { return bits | 1ULL << bit; }
constexpr uint64_t sbitset0(uint64_t bits, int64_t bit) { return bits & ~(1ULL << bit); }

// Raw accesses reach memory at once, so there is no cache to clean.
template <class... Any> void dcci(Any...) {}
template <class... Any> void dsb(Any...) {}
inline void asc_dcci_single(Pointer) {}
inline void asc_dcci_entire_out() {}
inline void asc_dcci_entire_all() {}
inline void asc_sync_data_barrier(int) {}

template <class T> T loadScalar(const T *pointer, TLASIM_AT) {
  int memory = memoryOf(pointer);
  int64_t bits =
      issue(at, op_load, {0, typeOf<T>, memory, tlasim_chip->addressOf(memory, pointer)});
  T value;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}
template <class T> void storeScalar(T *pointer, Same<T> value, TLASIM_AT) {
  int memory = memoryOf(pointer);
  issue(at, op_store, {typeOf<T>, memory, tlasim_chip->addressOf(memory, pointer), bitsOf(value)});
}
#define TLA_LOAD(pointer) ::tlasim_host::api::loadScalar(pointer)
#define TLA_STORE(pointer, value) ::tlasim_host::api::storeScalar(pointer, value)

inline int64_t prefetchRows(Pointer src, int64_t rows, int64_t bytes, int64_t stride, TLASIM_AT) {
  return issue(at, op_prefetch, {0, gm(src), rows, bytes, stride});
}
inline void awaitPrefetch(int64_t event, TLASIM_AT) { issue(at, op_prefetch_wait, {event}); }
#define TLA_PREFETCH ::tlasim_host::api::prefetchRows
#define TLA_PREFETCH_WAIT ::tlasim_host::api::awaitPrefetch

inline void set_flag(pipe_t from, pipe_t to, int64_t id, TLASIM_AT) {
  issue(at, op_set_flag, {from, to, id});
}
inline void wait_flag(pipe_t from, pipe_t to, int64_t id, TLASIM_AT) {
  issue(at, op_wait_flag, {to, from, id});
}
inline void pipe_barrier(pipe_t pipe, TLASIM_AT) {
  if (pipe != PIPE_S)
    issue(at, op_pipe_barrier, {pipe});
}
inline void asc_sync(TLASIM_AT) { pipe_barrier(PIPE_ALL, at); }
inline void asc_sync_vec(TLASIM_AT) { pipe_barrier(PIPE_ALL, at); }
#define asc_sync_notify set_flag
#define asc_sync_wait wait_flag
#define asc_sync_pipe pipe_barrier

/// Declares `name_sync`. A constructor, unlike a function, can have the site after any arguments.
#define TLASIM_WAITING(name)                                                                       \
  template <class... A> struct name##_sync {                                                       \
    name##_sync(A... arguments, TLASIM_AT) {                                                       \
      name(arguments..., at);                                                                      \
      asc_sync(at);                                                                                \
    }                                                                                              \
  };                                                                                               \
  template <class... A> name##_sync(A...)->name##_sync<A...>;

#if __NPU_ARCH__ == 3510
#define asc_store_dev storeScalar

enum ascMutexExecuteMode { ASC_LOCK_BLOCK, ASC_LOCK_NON_BLOCK };
inline void asc_lock(pipe_t pipe, int64_t id, int mode = ASC_LOCK_BLOCK, TLASIM_AT) {
  require(mode == ASC_LOCK_BLOCK, at, "the model has only locks that block");
  issue(at, op_lock, {pipe, id});
}
inline void asc_unlock(pipe_t pipe, int64_t id, int mode = ASC_LOCK_BLOCK, TLASIM_AT) {
  require(mode == ASC_LOCK_BLOCK, at, "the model has only locks that block");
  issue(at, op_unlock, {pipe, id});
}
#define get_buf asc_lock
#define rls_buf asc_unlock
#endif

/// On the 910B a wait for another core holds up the scalar unit, whichever pipe it names.
constexpr pipe_t heldByCrossWait(pipe_t named) { return __NPU_ARCH__ == 2201 ? PIPE_S : named; }

#define TLASIM_CROSS(reach, mode)                                                                  \
  inline void asc_sync_##reach##_arrive(pipe_t pipe, int64_t id, TLASIM_AT) {                      \
    issue(at, op_cross_set, {pipe, mode, id});                                                     \
  }                                                                                                \
  inline void asc_sync_##reach##_wait(pipe_t pipe, int64_t id, TLASIM_AT) {                        \
    issue(at, op_cross_wait, {heldByCrossWait(pipe), mode, id});                                   \
  }
TLASIM_CROSS(inter, 0)
TLASIM_CROSS(subblock, 1)
TLASIM_CROSS(block, 2)
#if __NPU_ARCH__ == 3510
TLASIM_CROSS(intra, 4)
#define set_intra_block asc_sync_intra_arrive
#define wait_intra_block asc_sync_intra_wait
#else
// The model's cores reach each other without it.
inline void asc_set_ffts_base_addr(uint64_t) {}
#define set_ffts_base_addr asc_set_ffts_base_addr
#endif
#undef TLASIM_CROSS

inline void ffts_cross_core_sync(pipe_t pipe, uint64_t message, TLASIM_AT) {
  issue(at, op_cross_set, {pipe, int64_t(message >> 4 & 3), int64_t(message >> 8 & 15)});
}
// Modes 0 to 2 share their counters, so one wait serves all three.
inline void wait_flag_dev(pipe_t pipe, int64_t id, TLASIM_AT) { asc_sync_block_wait(pipe, id, at); }
inline void wait_flag_dev(int64_t id, TLASIM_AT) { asc_sync_block_wait(PIPE_S, id, at); }

} // namespace tlasim_host::api

using namespace tlasim_host::api;

namespace __asc_aicore {
using tlasim_host::api::asc_dcci_single;
}
