#include "bindings.h"
#include "isa/types.h"

#include <algorithm>
#include <array>

namespace py = pybind11;
using namespace py::literals;
using namespace tlasim;

namespace {

// DLPack's binary interface, major version 1. Debian 12's header predates the versioned tensor.

struct DataType {
  uint8_t code, bits;
  uint16_t lanes;

  bool operator==(const DataType &) const = default;
};

struct Tensor {
  void *data;
  int32_t deviceType, deviceId;
  int32_t rank;
  DataType type;
  int64_t *shape, *strides;
  uint64_t byteOffset;
};

struct ManagedTensor {
  static constexpr const char *kName = "dltensor", *kUsedName = "used_dltensor";
  Tensor tensor;
  void *context;
  void (*deleter)(ManagedTensor *);
};

struct VersionedTensor {
  static constexpr const char *kName = "dltensor_versioned", *kUsedName = "used_dltensor_versioned";
  uint32_t major, minor;
  void *context;
  void (*deleter)(VersionedTensor *);
  uint64_t flags;
  Tensor tensor;
};

constexpr uint64_t kReadOnlyFlag = 1;
/// The CPU, and the pinned host memory of CUDA and ROCm.
constexpr std::array kHostDevices{1, 3, 11};
/// What torch_npu calls its device, in older and in newer releases.
constexpr std::array kNpuDevices{12, 15};

enum Code : uint8_t {
  Int = 0,
  UInt = 1,
  Float = 2,
  BFloat = 4,
  Complex = 5,
  Bool = 6,
  E4M3 = 10,
  E5M2 = 12,
  E8M0 = 14,
  E2M1 = 17
};

using isa::DType;
constexpr std::pair<DataType, DType> kTypes[] = {
    {{Bool, 8, 1}, DType::i1},       {{Int, 8, 1}, DType::i8},      {{Int, 16, 1}, DType::i16},
    {{Int, 32, 1}, DType::i32},      {{Int, 64, 1}, DType::i64},    {{UInt, 8, 1}, DType::u8},
    {{UInt, 16, 1}, DType::u16},     {{UInt, 32, 1}, DType::u32},   {{UInt, 64, 1}, DType::u64},
    {{Float, 16, 1}, DType::f16},    {{Float, 32, 1}, DType::f32},  {{BFloat, 16, 1}, DType::bf16},
    {{E4M3, 8, 1}, DType::f8e4m3fn}, {{E5M2, 8, 1}, DType::f8e5m2}, {{E8M0, 8, 1}, DType::f8e8m0},
    {{E2M1, 4, 2}, DType::f4e2m1}};

DType elementType(DataType given) {
  for (auto [known, type] : kTypes)
    if (known == given)
      return type;
  if (given.lanes == 1 && (given.code == Float || given.code == Complex))
    throw InputError("the chip has no {}{} elements", given.code == Float ? "float" : "complex",
                     given.bits);
  throw InputError("the chip has no elements of DLPack type code {} with {} bits and {} lanes",
                   given.code, given.bits, given.lanes);
}

py::object exportCapsule(const py::object &source) {
  if (PyCapsule_CheckExact(source.ptr()))
    return source;
  if (!py::hasattr(source, "__dlpack__"))
    throw InputError("expected an array with __dlpack__, got {}", Py_TYPE(source.ptr())->tp_name);
  try {
    return source.attr("__dlpack__")("max_version"_a = py::make_tuple(1, 1));
  } catch (const py::error_already_set &error) {
    if (!error.matches(PyExc_TypeError))
      throw;
  }
  return source.attr("__dlpack__")();
}

class DlpackTensor {
public:
  explicit DlpackTensor(const py::object &source) : source(source) {
    py::object capsule = exportCapsule(source);
    if (auto *versioned = take<VersionedTensor>(capsule)) {
      if (versioned->major != 1)
        throw InputError("DLPack version {} is newer than this release reads (1)",
                         versioned->major);
      readOnly = (versioned->flags & kReadOnlyFlag) != 0;
      describe(versioned->tensor);
    } else if (auto *managed = take<ManagedTensor>(capsule)) {
      describe(managed->tensor);
    } else {
      throw InputError("expected a DLPack capsule that has not been used yet");
    }
  }

  uintptr_t address = 0;
  DType type{};
  std::vector<int64_t> shape, strides;
  bool readOnly = false;
  std::optional<int> npu;

private:
  /// Renaming the capsule makes its tensor ours to delete.
  template <class Managed> Managed *take(const py::object &capsule) {
    if (PyCapsule_IsValid(capsule.ptr(), Managed::kName) == 0)
      return nullptr;
    auto *managed = static_cast<Managed *>(PyCapsule_GetPointer(capsule.ptr(), Managed::kName));
    PyCapsule_SetName(capsule.ptr(), Managed::kUsedName);
    owner = std::shared_ptr<Managed>(managed, [](Managed *owned) {
      if (owned->deleter != nullptr)
        owned->deleter(owned);
    });
    return managed;
  }

  void describe(const Tensor &tensor) {
    if (std::ranges::count(kNpuDevices, tensor.deviceType) > 0)
      npu = tensor.deviceId;
    else if (std::ranges::count(kHostDevices, tensor.deviceType) == 0)
      throw InputError("the array is on a device (DLPack type {}); the simulator needs host memory",
                       tensor.deviceType);
    address = reinterpret_cast<uintptr_t>(tensor.data) + tensor.byteOffset;
    type = elementType(tensor.type);
    shape.assign(tensor.shape, tensor.shape + tensor.rank);
    if (tensor.strides != nullptr) {
      strides.assign(tensor.strides, tensor.strides + tensor.rank);
      return;
    }
    strides.assign(shape.size(), 1);
    for (size_t axis = shape.size(); axis > 1; --axis)
      strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  }

  py::object source;
  std::shared_ptr<void> owner;
};

} // namespace

void bindDlpack(py::module_ &module) {
  py::class_<DlpackTensor>(module, "DlpackTensor")
      .def(py::init<const py::object &>(), "source"_a)
      .def_readonly("address", &DlpackTensor::address)
      .def_property_readonly("dtype",
                             [](const DlpackTensor &tensor) { return nameOf(tensor.type); })
      .def_readonly("shape", &DlpackTensor::shape)
      .def_readonly("strides", &DlpackTensor::strides)
      .def_readonly("npu", &DlpackTensor::npu)
      .def_readonly("read_only", &DlpackTensor::readOnly);
}
