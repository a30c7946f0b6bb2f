#include "isa/scalar.h"
#include "launching.h"
#include "runtime/capture.h"
#include "runtime/grid.h"
#include "runtime/kept_l2.h"
#include "runtime/report.h"
#include "runtime/watch.h"
#include "support/progress.h"
#include "traces/finding_json.h"
#include "traces/view.h"

#include <nlohmann/json.hpp>

namespace py = pybind11;
using namespace py::literals;
using namespace tlasim;
using namespace tlasim::python;

namespace {

ScalarArgument makeScalar(std::string_view typeName, py::handle bits) {
  auto type = enumNamed<isa::DType>(typeName);
  return {{.type = type, .scalar = isa::toRegister(type, python::lowBits(bits))}};
}

TensorArgument makeTensor(std::string_view type, uintptr_t address, size_t size,
                          const isa::Layout &layout, bool writeProtected,
                          const std::vector<int64_t> &arrayShape, bool onDevice, py::object owner) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): Python has addresses only as numbers.
  std::span data(reinterpret_cast<std::byte *>(address), size);
  return {{.isTensor = true,
           .type = enumNamed<isa::DType>(type),
           .data = data,
           .layout = layout,
           .arrayShape = arrayShape,
           .writeProtected = writeProtected},
          onDevice,
          std::move(owner)};
}

runtime::Result launch(const isa::Kernel &kernel, const python::Arguments &arguments,
                       py::handle blockCount, py::handle dynamicUbBytes, const models::Chip *given,
                       bool timingOnly, bool check, bool strict, py::handle threads,
                       const std::optional<std::filesystem::path> &captureFolder,
                       std::string_view l2, runtime::KeptL2 *kept, bool unusedSync, uint64_t jitter,
                       int64_t budget, bool progress, bool checkValues, runtime::Watch *watch) {
  runtime::Launch launch = python::launchOf(arguments, blockCount, dynamicUbBytes);
  launch.l2 = enumNamed<traces::L2State>(l2);
  if (kept != nullptr && launch.l2 == traces::L2State::keep)
    launch.l2Contents = kept->contentsFor(launch);
  const models::Chip &chip = given != nullptr ? *given : models::defaultChip(kernel.arch);
  SignalWatch signals;
  sim::Options options{.timingOnly = timingOnly,
                       .check = check,
                       .threads = integerNamed<int>("threads", threads),
                       .interrupted = [&] { return signals.raised(); },
                       .keepRecording = true,
                       .unusedSync = unusedSync,
                       .jitter = jitter,
                       .budget = budget};
  options.checkValues = checkValues;
  ProgressBar bar(kernel.name);
  if (progress)
    options.progress = [&](double share) { bar.show(share); };
  runtime::Result result;
  signals.runWithoutGil([&] {
    if (captureFolder)
      options.trace = runtime::capture(*captureFolder, kernel, chip, launch,
                                       [&] {
                                         if (signals.raised())
                                           throw sim::Interrupted();
                                       }) /
                      "trace.h5";
    auto run = [&] { return runtime::makeSimulator(chip, options)->run(kernel, launch); };
    result = watch != nullptr ? watch->around(chip, launch, options, run) : run();
  });
  if (kept != nullptr)
    kept->keep(launch, std::move(result.l2Contents));
  if (strict)
    result.makeWarningsErrors();
  return result;
}

std::optional<int64_t> blocksOfGrid(const isa::Kernel &kernel, const python::Arguments &arguments) {
  runtime::Launch launch = python::launchOf(arguments, py::int_(1), py::int_(0));
  return runtime::blocksOfGrid(kernel, launch.arguments);
}

void saveTrace(const runtime::Result &result, const isa::Kernel &kernel,
               const std::filesystem::path &path) {
  if (!result.recording)
    throw InputError("a launch on a board has no trace");
  SignalWatch signals;
  signals.runWithoutGil(
      [&] { sim::saveTrace(kernel, *result.recording, path, [&] { return signals.raised(); }); });
}

py::str makePage(const std::filesystem::path &trace, int64_t maxEvents) {
  traces::Page page;
  SignalWatch().runWithoutGil([&] {
    traces::Trace run = traces::readTrace(trace);
    traces::Watched watched = traces::readWatched(trace);
    page = traces::makePage({&run, 1}, {}, maxEvents, {&watched, 1});
  });
  return page.html;
}

py::str analyze(const std::filesystem::path &trace) {
  std::string json;
  SignalWatch().runWithoutGil([&] {
    traces::Trace run = traces::readTrace(trace);
    json = traces::formatJsonAnalysis({&run, 1});
  });
  return json;
}

py::list findingsOf(const runtime::Result &result) {
  py::list findings;
  for (const traces::Finding &finding : result.findings) {
    py::object entry = toPython(traces::toJson(finding));
    entry["text"] = python::lenientText(traces::formatFinding(finding));
    findings.append(entry);
  }
  return findings;
}

py::list pipesOf(const runtime::Result &result) {
  py::list pipes;
  for (const runtime::PipeActivity &activity : result.pipes)
    pipes.append(toPython(runtime::toJson(activity)));
  return pipes;
}

py::list printedOf(const runtime::Result &result) {
  py::list lines;
  for (const runtime::PrintedLine &line : result.printed)
    lines.append(py::make_tuple(nameOf(line.kind), python::lenientText(line.text)));
  return lines;
}

std::string formatTensorPrint(const py::iterable &values, const std::vector<int64_t> &shape,
                              std::string_view type, std::optional<int64_t> call,
                              std::optional<int64_t> block,
                              const std::optional<std::string> &position,
                              std::optional<int64_t> subBlock) {
  runtime::TensorPrint print{enumNamed<isa::DType>(type), shape,    {},      call,
                             block.value_or(0),           position, subBlock};
  for (py::handle value : values) {
    if (isa::isFloat(print.type))
      print.values.push_back(runtime::formatTensorFloat(value.cast<double>()));
    else if (PyIndex_Check(value.ptr()) != 0)
      print.values.push_back(py::str(value.attr("__index__")()));
    else
      throw InputError("a tensor of {} cannot hold {}", type, std::string(py::repr(value)));
  }
  return runtime::formatTensorPrint(print);
}

void bindChip(py::module_ &module) {
  using models::Chip;
  py::class_<Chip>(module, "Chip")
      .def(py::init(&models::loadChip), "name_or_path"_a)
      .def_readonly("name", &Chip::name)
      .def_property_readonly("arch", [](const Chip &chip) { return archNumber(chip.arch); })
      .def_readonly("clusters", &Chip::clusters)
      .def_readonly("ub_runtime_reserve", &Chip::ubRuntimeReserve)
      .def_readonly("ub_stack_reserve", &Chip::ubStackReserve)
      .def_readonly("ub_simt_reserve", &Chip::ubSimtReserve)
      .def(
          "capacity",
          [](const Chip &chip, std::string_view memory) {
            return chip.capacity(enumNamed<isa::Memory>(memory));
          },
          "memory"_a)
      .def(
          "with_values",
          [](Chip chip, const std::vector<std::string> &settings) {
            models::overrideValues(chip, settings);
            return chip;
          },
          "settings"_a);
  module.def(
      "default_chip",
      [](const std::string &arch) {
        return models::defaultChip(enumNamed<isa::Arch>("dav" + arch));
      },
      "arch"_a = "3510");
}

} // namespace

void bindLaunch(py::module_ &module) {
  bindChip(module);
  module.attr("MAX_THREADS") = runtime::kMaxThreads;
  module.attr("MAX_BLOCKS") = isa::kMaxBlocks;
  module.attr("MAX_SIMT_THREADS") = isa::kMaxSimtThreads;
  module.attr("DEFAULT_BUDGET") = sim::kDefaultBudget;
  py::class_<runtime::KeptL2>(module, "KeptL2")
      .def(py::init())
      .def("forget", &runtime::KeptL2::forget, "address"_a, "size"_a);
  py::class_<ScalarArgument>(module, "ScalarArgument")
      .def(py::init(&makeScalar), "dtype"_a, "bits"_a);
  py::class_<TensorArgument>(module, "TensorArgument")
      .def(py::init(&makeTensor), "dtype"_a, "address"_a, "size"_a, "layout"_a,
           "write_protected"_a = false, "array_shape"_a = py::tuple(), "on_device"_a = false,
           "owner"_a = py::none())
      .def_property_readonly("size", [](const TensorArgument &self) { return self.data.size(); })
      .def_readonly("on_device", &TensorArgument::onDevice);
  py::class_<runtime::Result>(module, "Result")
      .def_readonly("chip", &runtime::Result::chip)
      .def_readonly("values_only", &runtime::Result::valuesOnly)
      .def_readonly("cycles", &runtime::Result::cycles)
      .def_readonly("time_us", &runtime::Result::timeUs)
      .def_readonly("l2_hit_bytes", &runtime::Result::l2HitBytes)
      .def_readonly("l2_miss_bytes", &runtime::Result::l2MissBytes)
      .def_property_readonly("findings", findingsOf)
      .def_property_readonly("pipes", pipesOf)
      .def_property_readonly("printed", printedOf)
      .def("save_trace", saveTrace, "kernel"_a, "path"_a);
  module.def("blocks_of_grid", ::blocksOfGrid, "kernel"_a, "arguments"_a);
  module.def("make_page", makePage, "trace"_a, "max_events"_a);
  module.def("analyze", analyze, "trace"_a);
  module.def("launch", launch, "kernel"_a, "arguments"_a, py::kw_only(), "block_num"_a = 1,
             "dynamic_ub_bytes"_a = 0, "chip"_a = py::none(), "timing_only"_a = false,
             "check"_a = true, "strict"_a = false, "threads"_a = 0, "capture_dir"_a = py::none(),
             "l2"_a = "cold", "kept_l2"_a = py::none(), "unused_sync"_a = false, "jitter"_a = 0,
             "budget"_a = sim::kDefaultBudget, "progress"_a = false, "check_values"_a = false,
             "watch"_a = py::none());
  module.def("format_tensor_print", formatTensorPrint, "values"_a, py::kw_only(), "shape"_a,
             "dtype"_a = "f32", "call"_a = py::none(), "block"_a = py::none(),
             "position"_a = py::none(), "subblock"_a = py::none());
}
