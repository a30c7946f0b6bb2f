#pragma once

#include "tlasim/scalar.h"

template <class T> void asc_dump(T *first, uint32_t label, uint32_t count, TLASIM_AT) {
  using namespace tlasim_host;
  int memory = memoryOf(first);
  issue(at, op_print_tensor,
        {typeOf<T>, memory, tlasim_chip->addressOf(memory, first), count, 1, count, 1, label});
}
#define asc_dump_gm asc_dump
#define asc_dump_ubuf asc_dump
#define asc_dump_l1buf asc_dump
#define asc_dump_cbuf asc_dump
