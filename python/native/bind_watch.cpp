#include "bindings.h"
#include "compiler/twin.h"
#include "runtime/watch.h"

namespace py = pybind11;
using namespace py::literals;
using namespace tlasim;
using python::lenientText;

namespace {

py::tuple compileTwin(const isa::Kernel &kernel, const std::vector<std::string> &texts) {
  std::vector<isa::WatchedLine> lines;
  lines.reserve(texts.size());
  for (const std::string &text : texts)
    lines.push_back(isa::WatchedLine::parse(text));
  compiler::Twin twin = compiler::compileTwin(kernel, lines);
  py::list outcomes;
  for (const compiler::WatchOutcome &outcome : twin.outcomes)
    outcomes.append(py::make_tuple(lenientText(outcome.problem), outcome.mayBeElsewhere));
  return py::make_tuple(twin.kernel ? std::make_shared<isa::Kernel>(*twin.kernel) : nullptr,
                        outcomes);
}

py::list lenientTexts(const std::vector<std::string> &texts) {
  py::list list;
  for (const std::string &text : texts)
    list.append(lenientText(text));
  return list;
}

py::list variablesOf(const runtime::Watch &watch) {
  py::list list;
  for (const traces::WatchedVariable &one : watch.watched.variables)
    list.append(py::make_tuple(lenientText(one.name), lenientText(one.file), one.line, one.kind,
                               nameOf(one.type), traces::arrayTypeName(one.type), one.memory,
                               lenientTexts(one.loops)));
  return list;
}

py::list valuesOf(const runtime::Watch &watch) {
  py::list list;
  for (const traces::WatchedValue &one : watch.watched.values)
    list.append(py::make_tuple(one.variable, one.block, one.core, one.subBlock, one.thread,
                               one.iteration, one.loops, one.shape, one.offset));
  return list;
}

} // namespace

void bindWatch(py::module_ &module) {
  using runtime::Watch;
  module.attr("DEFAULT_WATCH_MIB") = runtime::kDefaultWatchMib;
  module.attr("MAX_WATCH_MIB") = runtime::kMaxWatchMib;
  module.def("parse_watched_line", [](std::string_view text) {
    isa::WatchedLine line = isa::WatchedLine::parse(text);
    return py::make_tuple(line.file, line.line);
  });
  module.def("is_watched_file", [](const std::string &file, std::string_view path) {
    return isa::WatchedLine{file}.isIn(path);
  });
  module.def("compile_twin", compileTwin, "kernel"_a, "lines"_a);
  py::class_<Watch>(module, "Watch", py::buffer_protocol())
      .def(py::init<isa::Kernel, const std::vector<std::string> &, double>(), "twin"_a, "lines"_a,
           "max_mib"_a)
      .def_buffer([](const Watch &watch) {
        const std::vector<std::byte> &data = watch.watched.data;
        return py::buffer_info(reinterpret_cast<const uint8_t *>(data.data()), std::ssize(data));
      })
      .def("variables", variablesOf)
      .def("values", valuesOf)
      .def("notes", [](const Watch &watch) { return lenientTexts(watch.watched.notes); })
      .def("summary",
           [](const Watch &watch, const std::optional<std::vector<size_t>> &chosen) {
             return lenientText(chosen ? traces::formatWatched(watch.watched, *chosen)
                                       : traces::formatWatched(watch.watched));
           })
      .def("add_to_trace", [](const Watch &watch, const std::filesystem::path &trace) {
        traces::addWatched(trace, watch.watched);
      });
}
