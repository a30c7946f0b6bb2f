#pragma once

#include "bindings.h"
#include "runtime/report.h"

#include <chrono>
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

/// Runs Python's signal handlers during work without the GIL.
class SignalWatch {
public:
  /// Whether a handler has raised, which `runWithoutGil` then passes on.
  bool raised() {
    // Taking the GIL from a busy thread costs milliseconds.
    if (!onMainThread || error || Clock::now() < nextCheck)
      return error.has_value();
    py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0)
      error.emplace();
    nextCheck = Clock::now() + kInterval;
    return error.has_value();
  }

  void runWithoutGil(const std::function<void()> &work) const {
    try {
      py::gil_scoped_release withoutGil;
      work();
    } catch (...) {
      rethrow();
      throw;
    }
    rethrow();
  }

private:
  void rethrow() const {
    if (error)
      throw py::error_already_set(*error);
  }

  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval{40};

  /// Python runs handlers on no other thread.
  bool onMainThread =
      py::module_::import("threading").attr("main_thread")().attr("ident").cast<unsigned long>() ==
      PyThread_get_thread_ident();
  Clock::time_point nextCheck = Clock::now() + kInterval;
  std::optional<py::error_already_set> error;
};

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
