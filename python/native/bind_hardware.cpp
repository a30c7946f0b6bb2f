#include "isa/platform.h"
#include "launching.h"
#include "runtime/board.h"
#include "runtime/capture.h"
#include "runtime/compare.h"
#include "support/file.h"

#include <nlohmann/json.hpp>

namespace py = pybind11;
using namespace py::literals;
using namespace tlasim;
using namespace tlasim::python;

namespace {

runtime::Result launchOnBoard(runtime::Board &board, const isa::Kernel &kernel,
                              const Arguments &arguments, py::handle blockCount,
                              py::handle dynamicUbBytes, int device,
                              std::optional<uintptr_t> stream, double timeout,
                              const models::Chip *chip,
                              const std::optional<std::filesystem::path> &captureFolder) {
  runtime::Launch launch = launchOf(arguments, blockCount, dynamicUbBytes);
  runtime::BoardOptions options{.device = device, .stream = stream, .timeoutSeconds = timeout};
  for (const auto &argument : arguments) {
    const auto *tensor = std::get_if<TensorArgument>(&argument);
    options.onDevice.push_back(tensor != nullptr && tensor->onDevice);
  }
  py::gil_scoped_release withoutGil;
  if (captureFolder) {
    traces::TensorStorage storage;
    runtime::capture(*captureFolder, kernel,
                     chip != nullptr ? *chip : models::defaultChip(kernel.arch),
                     board.copyToHost(launch, options, storage));
  }
  return board.device(options)->run(kernel, launch);
}

TensorArgument copyToHost(runtime::Board &board, const TensorArgument &tensor, int device,
                          std::optional<uintptr_t> stream) {
  auto storage = std::make_unique<traces::TensorStorage>();
  runtime::Launch copy = board.copyToHost(
      {{tensor}}, {.device = device, .stream = stream, .onDevice = {true}}, *storage);
  auto free = [](void *owned) { delete static_cast<traces::TensorStorage *>(owned); };
  return {copy.arguments.front(), false, py::capsule(storage.release(), +free)};
}

/// The argument's index, its tensor, and NumPy's kind, item size, shape and address of an array.
using Expected = std::tuple<size_t, TensorArgument, char, int64_t, std::vector<int64_t>, uintptr_t>;

runtime::Comparison compareTensors(const isa::Kernel &kernel, const runtime::Result &result,
                                   const std::vector<Expected> &expected,
                                   const std::vector<std::pair<std::string, std::string>> &bounds) {
  runtime::Tolerances tolerances;
  for (const auto &[bound, text] : bounds)
    tolerances.set(enumNamed<runtime::Bound>(bound), text);
  runtime::Launch launch{std::vector<runtime::LaunchArgument>(kernel.arguments.size())};
  std::vector<runtime::Expectation> expectations;
  for (const auto &[index, tensor, kind, itemBytes, shape, address] : expected) {
    launch.arguments.at(index) = static_cast<const runtime::LaunchArgument &>(tensor);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): Python has addresses only as numbers.
    std::span data(reinterpret_cast<std::byte *>(address),
                   traces::arrayBytes(shape, itemBytes).value_or(0));
    expectations.push_back({index, {kind, itemBytes, shape, data}, "the reference"});
  }
  runtime::Comparison comparison;
  SignalWatch signals;
  signals.runWithoutGil([&] {
    comparison = runtime::compare(kernel, launch, expectations, tolerances, result.recording.get(),
                                  [&] { return signals.raised(); });
  });
  return comparison;
}

void bindComparison(py::module_ &module) {
  using runtime::Comparison;
  py::class_<Comparison>(module, "Comparison")
      .def_property_readonly("mismatches", &Comparison::mismatches)
      .def("text",
           [](const Comparison &self) {
             return lenientText(runtime::formatComparison(self, "got", "expected"));
           })
      .def("svg", [](const Comparison &self) { return lenientText(runtime::drawComparison(self)); })
      .def("save_picture",
           [](const Comparison &self, const std::filesystem::path &path) {
             writeFile(path, runtime::drawComparison(self));
           })
      .def("tensors", [](const Comparison &self) { return toPython(runtime::toJson(self)); });
  module.def("compare", compareTensors, "kernel"_a, "result"_a, "expected"_a, "bounds"_a);
  module.def("output_indices", [](const isa::Kernel &kernel) {
    std::vector<size_t> indices;
    for (size_t i = 0; i < kernel.arguments.size(); ++i)
      if (runtime::isOutput(kernel.arguments[i]))
        indices.push_back(i);
    return indices;
  });
}

} // namespace

void bindHardware(py::module_ &module) {
  using runtime::Board;
  py::class_<Board>(module, "Board")
      .def(py::init<int>(), "device"_a)
      .def_property_readonly("name", &Board::name)
      .def_property_readonly("arch", [](const Board &board) { return archNumber(board.arch()); })
      .def_property_readonly("cube_cores", &Board::cubeCores)
      .def("close", &Board::close, py::call_guard<py::gil_scoped_release>())
      .def("copy_to_host", copyToHost, "tensor"_a, "device"_a, "stream"_a)
      .def("launch", launchOnBoard, "kernel"_a, "arguments"_a, py::kw_only(), "block_num"_a,
           "dynamic_ub_bytes"_a, "device"_a, "stream"_a, "timeout"_a, "chip"_a, "capture_dir"_a);
  module.attr("DEFAULT_TIMEOUT") = runtime::BoardOptions::kDefaultTimeout;
  py::dict platforms;
  for (std::string_view name : enumInfo(isa::Platform{}).values) {
    isa::Platform platform = isa::platformNamed(name);
    platforms[py::str(name)] = py::make_tuple(archNumber(archOf(platform)), isBoard(platform));
  }
  module.attr("PLATFORMS") = platforms;
  module.def("mnemonics", [](const std::string &arch) {
    std::vector<std::string_view> names;
    for (const isa::OpcodeInfo &info : isa::instructionTable())
      if (info.existsOn(enumNamed<isa::Arch>("dav" + arch)))
        names.push_back(info.mnemonic);
    return names;
  });
  bindComparison(module);
}
