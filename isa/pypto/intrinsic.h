// Where a PyPTO kernel finds its place in the launch: behind the last two slots of its arguments.
#pragma once

#include <stdint.h>

constexpr int32_t SPMD_LOCAL_CONTEXT_INDEX = 48;
constexpr int32_t SPMD_GLOBAL_CONTEXT_INDEX = 49;

__aicore__ inline int32_t get_block_idx(__gm__ int64_t *args) {
  return ((__gm__ int32_t *)args[SPMD_LOCAL_CONTEXT_INDEX])[0];
}

__aicore__ inline int32_t get_block_num(__gm__ int64_t *args) {
  return ((__gm__ int32_t *)args[SPMD_LOCAL_CONTEXT_INDEX])[1];
}

__aicore__ inline int32_t get_sub_block_id(__gm__ int64_t *args) {
  return ((__gm__ int32_t *)args[SPMD_GLOBAL_CONTEXT_INDEX])[0];
}
