// `printf` as an instruction of the scalar unit.
#pragma once

#include "tlasim/scalar.h"

#include <stdio.h>

namespace tlasim_host {

template <class... Values> void print(const Site &at, const char *format, Values... values) {
  char text[4096];
  snprintf(text, sizeof text, format, values...);
  tlasim_chip->print(at, text);
}

} // namespace tlasim_host

#define printf(...) ::tlasim_host::print(::tlasim_host::Site::here(), __VA_ARGS__)
