#pragma once

#include "support/enum.h"
#include "support/error.h"

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

/// The parts of the module, whose stubs in python/tlasim/_native/ say what each name means.
void bindIsa(pybind11::module_ &module);
void bindLaunch(pybind11::module_ &module);
void bindWatch(pybind11::module_ &module);
void bindHardware(pybind11::module_ &module);
void bindDlpack(pybind11::module_ &module);
void bindCompiler(pybind11::module_ &module);

namespace tlasim::python {

template <NamedEnum E> E enumNamed(std::string_view spelling) {
  if (std::optional<E> value = parseEnum<E>(spelling))
    return *value;
  throw InputError("unknown {} '{}'; expected one of {}", enumInfo(E{}).name, spelling,
                   enumInfo(E{}).choices());
}

/// The low 64 bits of any Python integer.
inline uint64_t lowBits(pybind11::handle number) {
  uint64_t bits = PyLong_AsUnsignedLongLongMask(number.ptr());
  if (PyErr_Occurred() != nullptr)
    throw pybind11::error_already_set();
  return bits;
}

/// For text from files and kernels, which need not be UTF-8.
inline pybind11::str lenientText(std::string_view text) {
  return pybind11::reinterpret_steal<pybind11::str>(
      PyUnicode_DecodeUTF8(text.data(), text.size(), "replace"));
}

} // namespace tlasim::python
