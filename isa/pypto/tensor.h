// What the tensor slots of a PyPTO kernel's arguments point to.
#pragma once

#include <stdint.h>

constexpr int MAX_TENSOR_DIMS = 5;

enum class DataType : uint8_t {
  FLOAT32,
  FLOAT16,
  INT32,
  INT16,
  INT8,
  UINT8,
  BFLOAT16,
  INT64,
  UINT64,
  UINT16,
  UINT32,
  BOOL,
  FP8E4M3FN,
  FP8E8M0,
  FP4E2M1,
};

struct PTOBufferHandle {
  uint64_t addr, size;
};

/// The data starts `start_offset` elements after `buffer.addr`. Strides count elements.
struct alignas(64) ChipTensor {
  PTOBufferHandle buffer;
  uint64_t owner_task_id, start_offset;
  int32_t version;
  uint32_t ndims;
  DataType dtype;
  bool manual_dep, is_contiguous;
  uint8_t address_space;
  uint32_t shapes[MAX_TENSOR_DIMS];
  uint64_t extent_elem_cache;
  uint32_t strides[MAX_TENSOR_DIMS];

  uint64_t numel() const {
    uint64_t count = 1;
    for (uint32_t axis = 0; axis < ndims; ++axis)
      count *= shapes[axis];
    return count;
  }
  uint64_t extent_elem() const { return extent_elem_cache; }
};

/// A scalar argument, from the low bytes of its slot.
template <class T> __aicore__ inline T from_u64(uint64_t slot) {
  T value;
  __builtin_memcpy(&value, &slot, sizeof value);
  return value;
}

template <class T> __aicore__ inline uint64_t to_u64(T value) {
  uint64_t slot = 0;
  __builtin_memcpy(&slot, &value, sizeof value);
  return slot;
}
