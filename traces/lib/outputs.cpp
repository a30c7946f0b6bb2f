#include "hdf5_file.h"
#include "support/error.h"
#include "traces/case.h"

namespace tlasim::traces {
namespace {

using hdf5::Handle;
using isa::DType;

constexpr hdf5::Format kFormat{"tla-sim outputs", 1};

Handle sixteenBitFloat(size_t exponentBits) {
  size_t mantissaBits = 15 - exponentBits;
  Handle type(H5Tcopy(H5T_IEEE_F32LE));
  H5Tset_fields(type, 15, mantissaBits, exponentBits, 0, mantissaBits);
  H5Tset_precision(type, 16);
  H5Tset_size(type, 2);
  H5Tset_ebias(type, (size_t{1} << (exponentBits - 1)) - 1);
  return type;
}

/// As h5py writes and recognises NumPy's bool.
Handle booleanType() {
  Handle type(H5Tenum_create(H5T_STD_I8LE));
  const int8_t no = 0, yes = 1;
  H5Tenum_insert(type, "FALSE", &no);
  H5Tenum_insert(type, "TRUE", &yes);
  return type;
}

Handle storedType(DType type) {
  if (type == DType::i1)
    return booleanType();
  if (type == DType::f16 || type == DType::bf16)
    return sixteenBitFloat(type == DType::f16 ? 5 : 8);
  if (type == DType::f32)
    return Handle(H5Tcopy(H5T_IEEE_F32LE));
  Handle integer(H5Tcopy(isa::isSigned(type) ? H5T_STD_I64LE : H5T_STD_U64LE));
  H5Tset_size(integer, isa::bytesOf(type));
  return integer;
}

/// To HDF5, a slash parts groups and a lone dot is the group itself.
std::string datasetName(const std::string &argument) {
  if (argument == ".")
    return "%2E";
  std::string name;
  for (char character : argument) {
    if (character == '/' || character == '%' || character == '\0')
      name += fmt::format("%{:02X}", static_cast<int>(character));
    else
      name += character;
  }
  return name;
}

struct Array {
  std::vector<int64_t> shape;
  std::span<const std::byte> bytes;
};

Array arrayOf(const LaunchArgument &tensor, TensorStorage &storage) {
  int64_t itemBytes = isa::bytesOf(tensor.type);
  auto size = static_cast<int64_t>(tensor.data.size());
  auto isStorable = [](const auto &shape) {
    return !shape.empty() && shape.size() <= H5S_MAX_RANK;
  };
  if (isStorable(tensor.arrayShape) && arrayBytes(tensor.arrayShape, itemBytes) == size)
    return {tensor.arrayShape, tensor.data};

  std::vector<int64_t> shape = denseShape(tensor.layout);
  std::optional<int64_t> bytes = arrayBytes(shape, itemBytes);
  if (!isa::isLinear(tensor.layout.tag) || isa::bitsOf(tensor.type) < 8 || !isStorable(shape) ||
      !bytes)
    return {{size / itemBytes}, tensor.data.first(size / itemBytes * itemBytes)};
  std::span<std::byte> dense = storage.allocate(*bytes, fmt::format("argument '{}'", tensor.name));
  gather(tensor.layout, itemBytes, tensor.data, dense);
  return {shape, dense};
}

} // namespace

void writeOutputs(const std::filesystem::path &path, const Launch &launch, const Poll &poll) {
  TensorStorage storage;
  hdf5::Writer::write(path, kFormat, poll, [&](hdf5::Writer &file) {
    for (const LaunchArgument &tensor : launch.arguments) {
      if (!tensor.isTensor)
        continue;
      Array array = arrayOf(tensor, storage);
      Handle dataset = file.dataset(file.root(), datasetName(tensor.name), storedType(tensor.type),
                                    array.shape, array.bytes);
      file.setText(dataset, "argument", tensor.name);
      file.setText(dataset, "dtype", nameOf(tensor.type));
      file.setText(dataset, "layout", nameOf(tensor.layout.tag));
      file.setIntegers(dataset, "origin", tensor.layout.origin);
    }
  });
}

} // namespace tlasim::traces
