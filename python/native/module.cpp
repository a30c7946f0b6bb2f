#include "bindings.h"
#include "runtime/board.h"
#include "runtime/native.h"
#include "sim/host_targets.h"
#include "support/file.h"
#include "support/version.h"

namespace py = pybind11;
using namespace tlasim;

namespace {

/// Translators are tried from the last to the first, so bind a base class before its subclasses.
template <class Exception>
py::handle bindException(py::module_ &module, const char *name, py::handle base) {
  static py::handle type = py::exception<Exception>(module, name, base).release();
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const Exception &error) {
      py::set_error(type, python::lenientText(error.what()));
    }
  });
  return type;
}

} // namespace

PYBIND11_MODULE(_native, module) {
  module.attr("__version__") = version();
  py::handle inputError = bindException<Error>(module, "InputError", PyExc_Exception);
  bindException<runtime::ArgumentError>(module, "ArgumentError", inputError);
  bindException<runtime::DeviceError>(module, "DeviceError", inputError);
  bindIsa(module);
  bindException<runtime::NativeBuildError>(module, "NativeBuildError", inputError);
  bindException<runtime::NoHostCompiler>(module, "NoHostCompiler", inputError);
  module.def("write_file", writeFile, py::arg("path"), py::arg("content"));
  module.def("host_targets", sim::hostTargets);
  module.def("use_host_target", sim::useHostTarget, py::arg("name"));
  bindWatch(module);
  bindLaunch(module);
  bindHardware(module);
  bindDlpack(module);
  bindCompiler(module);
}
