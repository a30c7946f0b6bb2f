#include "bindings.h"
#include "isa/assembly.h"
#include "isa/binary.h"
#include "isa/number.h"
#include "isa/scalar.h"
#include "isa/type_rules.h"
#include "runtime/arguments.h"
#include "runtime/passed_arguments.h"
#include "sim/transcendental.h"

namespace py = pybind11;
using namespace py::literals;
using namespace tlasim;
using python::enumNamed;
using python::lowBits;

namespace {

using Numbers = std::vector<std::optional<int64_t>>;

isa::DType floatTypeNamed(std::string_view name) {
  auto type = enumNamed<isa::DType>(name);
  if (!isa::isFloat(type))
    throw InputError("{} is not a float type", name);
  return type;
}

int64_t operandValue(const isa::OpcodeInfo &info, const isa::OperandInfo &operand,
                     py::handle given) {
  if (operand.kind != isa::OperandKind::Enum)
    return static_cast<int64_t>(lowBits(given));
  std::string spelling = py::str(given);
  std::optional<int64_t> value = operand.values->find(spelling);
  if (!value ||
      (operand.name == "type" && !isa::supportsType(info.opcode, static_cast<isa::DType>(*value))))
    throw InputError("'{}' does not take the {} '{}'", info.mnemonic, operand.name, spelling);
  return *value;
}

std::optional<int64_t> evaluate(std::string_view mnemonic, const std::vector<py::object> &given) {
  std::optional<isa::Opcode> opcode = isa::findOpcode(mnemonic);
  if (!opcode || !isa::isArithmetic(*opcode))
    throw InputError("'{}' is not a scalar arithmetic instruction", mnemonic);
  const isa::OpcodeInfo &info = isa::infoOf(*opcode);
  if (given.size() != info.operands.size() - 1)
    throw InputError("'{}' takes {} operands, got {}", mnemonic, info.operands.size() - 1,
                     given.size());
  std::array<int64_t, 4> inputs{};
  for (size_t i = 0; i < given.size(); ++i)
    inputs.at(i) = operandValue(info, info.operands[i + 1], given[i]);
  return isa::evaluate(*opcode, inputs.data());
}

void bindNumbers(py::module_ &module) {
  module.def(
      "bits_of", [](std::string_view type) { return isa::bitsOf(enumNamed<isa::DType>(type)); },
      "dtype"_a);
  module.def(
      "to_register",
      [](std::string_view type, py::handle bits) {
        return isa::toRegister(enumNamed<isa::DType>(type), lowBits(bits));
      },
      "dtype"_a, "bits"_a);
  module.def(
      "encode_float",
      [](std::string_view type, double value) {
        return isa::encodeFloat(floatTypeNamed(type), value);
      },
      "dtype"_a, "value"_a);
  module.def(
      "decode_float",
      [](std::string_view type, py::handle bits) {
        return isa::decodeFloat(floatTypeNamed(type), lowBits(bits));
      },
      "dtype"_a, "bits"_a);
  module.def(
      "apply_to_floats",
      [](std::string_view function, uintptr_t address, size_t count) {
        if (function != "exp" && function != "log")
          throw InputError("expected exp or log");
        // NOLINTNEXTLINE(performance-no-int-to-ptr): Python has only the address.
        std::span values(reinterpret_cast<float *>(address), count);
        sim::applyToFloats(function == "exp" ? isa::Opcode::VExp : isa::Opcode::VLog, values);
      },
      "function"_a, "address"_a, "count"_a);
  module.def("evaluate", evaluate, "mnemonic"_a, "operands"_a);
}

std::vector<int64_t> withDynamic(const Numbers &numbers) {
  std::vector<int64_t> values;
  for (std::optional<int64_t> number : numbers)
    values.push_back(number.value_or(isa::kDynamic));
  return values;
}

isa::Layout makeLayout(std::string_view tag, const Numbers &shape, const Numbers &stride,
                       const Numbers &origin, const Numbers &coord) {
  isa::Layout layout{enumNamed<isa::LayoutTag>(tag), withDynamic(shape), withDynamic(stride),
                     withDynamic(origin), withDynamic(coord)};
  if (!isa::hasConsistentRank(layout))
    throw InputError("no {} layout has {} numbers of shape, {} of stride, {} of origin_shape and "
                     "{} of coord",
                     tag, shape.size(), stride.size(), origin.size(), coord.size());
  return layout;
}

isa::Layout packedLayout(std::string_view tagName, std::string_view type,
                         const std::vector<int64_t> &origin, bool alignPitch) {
  auto tag = enumNamed<isa::LayoutTag>(tagName);
  if (isa::isLinear(tag) ? origin.empty() || origin.size() > isa::kMaxRank : origin.size() != 2)
    throw InputError("a {} layout cannot have rank {}", tagName, origin.size());
  if (!traces::arrayBytes(origin, 1))
    throw InputError("the shape {} is negative or too large",
                     std::string(py::str(py::tuple(py::cast(origin)))));
  return isa::packedLayout(tag, enumNamed<isa::DType>(type), origin, alignPitch);
}

void bindLayout(py::module_ &module) {
  auto numbersOf = [](std::vector<int64_t> isa::Layout::*field) {
    return [field](const isa::Layout &layout) {
      Numbers numbers;
      for (int64_t value : layout.*field)
        numbers.push_back(value == isa::kDynamic ? std::nullopt : std::optional(value));
      return numbers;
    };
  };
  py::class_<isa::Layout>(module, "Layout")
      .def(py::init(&makeLayout), "tag"_a, "shape"_a, "stride"_a, "origin"_a, "coord"_a)
      .def_property_readonly("tag", [](const isa::Layout &layout) { return nameOf(layout.tag); })
      .def_property_readonly("shape", numbersOf(&isa::Layout::shape))
      .def_property_readonly("stride", numbersOf(&isa::Layout::stride))
      .def_property_readonly("origin", numbersOf(&isa::Layout::origin))
      .def_property_readonly("coord", numbersOf(&isa::Layout::coord))
      .def(
          "__eq__", [](const isa::Layout &a, const isa::Layout &b) { return a == b; },
          py::is_operator())
      .def(
          "span_bytes",
          [](const isa::Layout &layout, std::string_view type) {
            return isa::spanBytes(layout, enumNamed<isa::DType>(type));
          },
          "dtype"_a);
  module.def("packed_layout", packedLayout, "tag"_a, "dtype"_a, "origin"_a,
             "align_pitch"_a = false);
}

void save(isa::Kernel kernel, const std::filesystem::path &path, std::optional<int64_t> blocks) {
  if (blocks) {
    runtime::checkBlockCount(*blocks);
    kernel.blockCount = static_cast<int32_t>(*blocks);
  }
  isa::saveKernel(kernel, path);
}

void bindKernel(py::module_ &module) {
  using isa::Argument;
  using isa::Kernel;
  py::class_<Argument>(module, "Parameter")
      .def_readonly("name", &Argument::name)
      .def_property_readonly("dtype",
                             [](const Argument &argument) { return nameOf(argument.type); })
      .def_property_readonly("layout", [](const Argument &argument) {
        return argument.isTensor ? std::optional(argument.layout) : std::nullopt;
      });
  py::class_<Kernel, std::shared_ptr<Kernel>>(module, "Kernel")
      .def_static("from_bytes", isa::decodeKernel, "data"_a, "file_name"_a = "kernel.bin")
      .def_static("assemble", isa::assemble, "text"_a, "file_name"_a = "kernel.s")
      .def("to_bytes", [](const Kernel &kernel) { return py::bytes(isa::encodeKernel(kernel)); })
      .def("save", save, "path"_a, "block_num"_a = py::none())
      .def("disassemble",
           [](const Kernel &kernel) { return python::lenientText(isa::disassemble(kernel)); })
      .def_readonly("name", &Kernel::name)
      .def_property_readonly("arch", [](const Kernel &kernel) { return archNumber(kernel.arch); })
      .def_property_readonly("arguments", [](const Kernel &kernel) {
        std::span<const isa::Argument> passed = runtime::passedArguments(kernel);
        return std::vector(passed.begin(), passed.end());
      });
}

} // namespace

void bindIsa(py::module_ &module) {
  bindNumbers(module);
  bindLayout(module);
  bindKernel(module);
}
