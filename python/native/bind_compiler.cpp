#include "bindings.h"
#include "compiler/builder.h"
#include "isa/limits.h"
#include "isa/native_sources.h"
#include "isa/recipe.h"
#include "runtime/native.h"
#include "signal_watch.h"
#include "support/file.h"

namespace py = pybind11;
using namespace py::literals;
using namespace tlasim;
using namespace tlasim::compiler;
using python::enumNamed;

namespace {

using FrameTuples = std::vector<std::tuple<std::string, int, std::string>>;

std::vector<Frame> toFrames(const FrameTuples &tuples) {
  std::vector<Frame> frames;
  for (const auto &[file, line, function] : tuples)
    frames.push_back({file, line, function});
  return frames;
}

py::list toList(const std::vector<Frame> &frames) {
  py::list list;
  for (const Frame &frame : frames)
    list.append(py::make_tuple(python::lenientText(frame.file), frame.line,
                               python::lenientText(frame.function)));
  return list;
}

void bindCompileError(py::module_ &module) {
  static py::handle type = py::exception<CompileError>(module, "CompileError").release();
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const CompileError &error) {
      py::list notes;
      for (const Remark &note : error.notes)
        notes.append(py::make_tuple(python::lenientText(note.message), toList(note.frames)));
      py::set_error(
          type, type(python::lenientText(error.fault.message), toList(error.fault.frames), notes));
    }
  });
}

void bindValues(py::module_ &module) {
  py::class_<TypeInfo, std::shared_ptr<TypeInfo>>(module, "Type")
      .def_readonly("kind", &TypeInfo::kind)
      .def_readonly("lanes", &TypeInfo::lanes)
      .def_property_readonly("dtype", [](const TypeInfo &type) { return nameOf(type.dtype); })
      .def_property_readonly("memory", [](const TypeInfo &type) { return nameOf(type.memory); })
      .def_property_readonly("tag", [](const TypeInfo &type) { return nameOf(type.layout.tag); })
      .def("numbers",
           [](const TypeInfo &type, std::string_view field) {
             auto index = static_cast<size_t>(enumNamed<isa::LayoutField>(field));
             std::vector<std::optional<int64_t>> numbers;
             for (int64_t number : type.layout.*isa::kLayoutFields<int64_t>[index])
               numbers.push_back(number == isa::kDynamic ? std::nullopt : std::optional(number));
             return numbers;
           })
      .def("__eq__", std::equal_to<TypeInfo>(), py::is_operator())
      .def("__str__", [](const TypeInfo &type) { return type.description; });
  py::class_<StagedValue>(module, "Value")
      .def_readonly("type", &StagedValue::type)
      .def_readonly("constant", &StagedValue::constant);
}

/// Keeps its builder, so that dumps are made only if someone asks.
struct CompiledKernel {
  std::shared_ptr<isa::Kernel> kernel;
  std::string cacheKey;
  std::optional<std::string> path;
  bool fromCache;
  std::shared_ptr<KernelBuilder> builder;
  Options options;
};

Options parseFlags(std::vector<std::string> flags, CacheUse &cache) {
  cache.read = std::erase(flags, "--force-recompile") == 0;
  return parseOptions(flags);
}

using NativeCodes = std::vector<std::pair<isa::NativeCode, std::vector<isa::SourceFile>>>;

/// Reads the files of each NativeCode of host/native.py, and adds all that it says to `keyed`.
NativeCodes readNativeCodes(const py::iterable &declared, Sources &keyed) {
  using Strings = std::vector<std::string>;
  NativeCodes codes;
  for (py::handle one : declared) {
    isa::NativeCode code{.symbol = one.attr("symbol").cast<std::string>(),
                         .core = enumNamed<isa::FunctionKind>(one.attr("core").cast<std::string>()),
                         .includeDirs = one.attr("include_dirs").cast<Strings>(),
                         .parameters = one.attr("parameters").cast<Strings>(),
                         .firstSubBlockOnly = one.attr("first_sub_block_only").cast<bool>()};
    std::string path = one.attr("path").cast<std::filesystem::path>();
    auto text = one.attr("text").cast<std::optional<std::string>>();
    isa::NativeFiles files = isa::gatherNativeFiles(
        {path, text ? *text : readFile(path, isa::kMaxCppFileBytes)}, code.includeDirs);
    keyed[fmt::format("<native {}>", codes.size())] = py::repr(one).cast<std::string>();
    for (const auto *list : {&files.carried, &files.library})
      for (const isa::SourceFile &file : *list)
        keyed[file.path] = file.text;
    codes.emplace_back(std::move(code), std::move(files.carried));
  }
  return codes;
}

CompiledKernel compile(const std::shared_ptr<KernelBuilder> &builder,
                       const std::vector<std::string> &flags, Sources sources,
                       const std::optional<std::filesystem::path> &cacheFolder,
                       const py::iterable &natives) {
  CacheUse cache{cacheFolder.value_or("")};
  Options options = parseFlags(flags, cache);
  NativeCodes codes = readNativeCodes(natives, sources);
  Compiled compiled;
  python::SignalWatch().run([&] {
    compiled = builder->compile(options, sources, cache, [&](isa::Kernel &kernel) {
      for (const auto &[code, files] : codes)
        isa::addNativeCode(kernel, code, files);
      if (!codes.empty())
        isa::validate(kernel);
    });
  });
  return {std::make_shared<isa::Kernel>(std::move(compiled.kernel)),
          compiled.cacheKey,
          compiled.path.empty() ? std::nullopt : std::optional(compiled.path.string()),
          compiled.fromCache,
          builder,
          options};
}

StagedValue addScalar(KernelBuilder &builder, const std::string &name, std::string_view dtype,
                      const py::handle &sample) {
  isa::Argument argument{name, false, enumNamed<isa::DType>(dtype)};
  uint64_t bits = python::lowBits(sample);
  for (int64_t byte = 0; byte < isa::bytesOf(argument.type); ++byte)
    argument.sampleData += static_cast<char>(bits >> (8 * byte));
  return builder.addArgument(argument, isa::Memory::gm);
}

void bindBuilder(py::module_ &module) {
  py::class_<KernelBuilder, std::shared_ptr<KernelBuilder>>(module, "Builder")
      .def(py::init([](const std::string &name, bool autoSync, const FrameTuples &frames) {
        return std::make_shared<KernelBuilder>(name, autoSync, toFrames(frames));
      }))
      .def("set_location", [](KernelBuilder &builder,
                              const FrameTuples &frames) { builder.setLocation(toFrames(frames)); })
      .def("add_tensor_argument",
           [](KernelBuilder &builder, const std::string &name, std::string_view dtype,
              std::string_view memory, const isa::Layout &layout, const isa::Layout &sampleLayout,
              const std::vector<int64_t> &sampleShape, const std::string &sampleData) {
             return builder.addArgument({name, true, enumNamed<isa::DType>(dtype), false, layout,
                                         sampleLayout, sampleShape, sampleData},
                                        enumNamed<isa::Memory>(memory));
           })
      .def("add_scalar_argument", addScalar)
      .def("constant",
           [](KernelBuilder &builder, std::string_view dtype, const py::handle &bits) {
             return builder.constant(enumNamed<isa::DType>(dtype),
                                     static_cast<int64_t>(python::lowBits(bits)));
           })
      .def("op", &KernelBuilder::op, "name"_a, "operands"_a = py::tuple(),
           "attributes"_a = py::dict())
      .def("begin_region", &KernelBuilder::beginRegion, "name"_a, "operands"_a = py::tuple(),
           "attributes"_a = py::dict())
      .def("end_region", &KernelBuilder::endRegion)
      .def("begin_if", &KernelBuilder::beginIf)
      .def("begin_else", &KernelBuilder::beginElse)
      .def("end_if", &KernelBuilder::endIf)
      .def("begin_for",
           [](KernelBuilder &builder, const StagedOperand &start, const StagedOperand &stop,
              const StagedOperand &step, const StagedValues &initial) {
             return builder.beginFor({start, stop, step}, initial);
           })
      .def("begin_loop", &KernelBuilder::beginLoop)
      .def("loop_while", &KernelBuilder::loopWhile)
      .def("end_loop", &KernelBuilder::endLoop)
      .def("text", &KernelBuilder::text)
      .def("compile", compile, "options"_a, "sources"_a, "cache_dir"_a = py::none(),
           "natives"_a = py::tuple());
}

} // namespace

void bindCompiler(py::module_ &parent) {
  py::module_ module = parent.def_submodule("compiler");
  bindCompileError(module);
  bindValues(module);
  bindBuilder(module);
  auto passDumps = [](const CompiledKernel &compiled) {
    return compiled.builder->passDumps(compiled.options);
  };
  py::class_<CompiledKernel>(module, "Compiled")
      .def_readonly("kernel", &CompiledKernel::kernel)
      .def_readonly("cache_key", &CompiledKernel::cacheKey)
      .def_readonly("path", &CompiledKernel::path)
      .def_readonly("from_cache", &CompiledKernel::fromCache)
      .def("with_recipe",
           [](const CompiledKernel &compiled) {
             auto kernel = std::make_shared<isa::Kernel>(*compiled.kernel);
             isa::addRecipe(*kernel, {flagsOf(compiled.options), compiled.builder->text(),
                                      kernel->name + ".mlir"});
             return kernel;
           })
      .def("pass_dumps", passDumps)
      .def("lowered_text",
           [=](const CompiledKernel &compiled) { return passDumps(compiled).back().second; });
  module.def("build_for_host", [](const isa::Kernel &kernel) {
    python::SignalWatch().runWithoutGil([&] { runtime::buildForHost(kernel); });
  });
  module.def("check_options", [](const std::vector<std::string> &flags) {
    CacheUse ignored;
    parseFlags(flags, ignored);
  });
}
