#pragma once

#include "bindings.h"
#include "runtime/report.h"
#include "signal_watch.h"

#include <variant>

/// What the bindings that launch, on either device, and those that compare have in common.
namespace tlasim::python {

namespace py = pybind11;

struct ScalarArgument : runtime::LaunchArgument {};
struct TensorArgument : runtime::LaunchArgument {
  bool onDevice = false;
  /// Keeps the memory alive.
  py::object owner;
};
using Arguments = std::vector<std::variant<ScalarArgument, TensorArgument>>;

/// A number too large for C++ is refused by name too, and not as a failed overload.
template <class Integer> Integer integerNamed(std::string_view name, py::handle number) {
  try {
    return number.cast<Integer>();
  } catch (const py::cast_error &) {
    throw runtime::ArgumentError("{} cannot be {}", name, std::string(py::repr(number)));
  }
}

inline runtime::Launch launchOf(const Arguments &arguments, py::handle blockCount,
                                py::handle dynamicUbBytes) {
  runtime::Launch launch{{},
                         integerNamed<int64_t>("the block count", blockCount),
                         integerNamed<int64_t>("the dynamic UB size", dynamicUbBytes)};
  for (const auto &argument : arguments)
    std::visit([&](const runtime::LaunchArgument &value) { launch.arguments.push_back(value); },
               argument);
  return launch;
}

inline py::object toPython(const nlohmann::ordered_json &json) {
  return py::module_::import("json").attr("loads")(runtime::formatJson(json));
}

} // namespace tlasim::python
