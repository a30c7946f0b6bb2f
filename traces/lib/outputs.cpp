#include "hdf5_file.h"
#include "support/error.h"
#include "traces/array.h"

#include <cmath>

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

void writeTensors(hdf5::Writer &file, const Launch &launch, TensorStorage &storage) {
  for (const LaunchArgument &tensor : launch.arguments) {
    if (!tensor.isTensor)
      continue;
    Array array = arrayOf(tensor, storage);
    Handle dataset = file.dataset(file.root(), datasetName(tensor.name), storedType(tensor.type),
                                  array.shape, array.data);
    file.setText(dataset, "argument", tensor.name);
    file.setText(dataset, "dtype", nameOf(tensor.type));
    file.setText(dataset, "layout", nameOf(tensor.layout.tag));
    file.setIntegers(dataset, "origin", tensor.layout.origin);
  }
}

/// NumPy's letter for a type, or 0.
char kindOfStored(hid_t type) {
  size_t bytes = H5Tget_size(type);
  if (bytes != 1 && bytes != 2 && bytes != 4 && bytes != 8)
    return 0;
  switch (H5Tget_class(type)) {
  case H5T_INTEGER:
    return H5Tget_sign(type) == H5T_SGN_NONE ? 'u' : 'i';
  case H5T_FLOAT:
    return bytes > 1 ? 'f' : 0;
  case H5T_ENUM:
    return bytes == 1 ? 'b' : 0;
  case H5T_OPAQUE:
    return 'V';
  default:
    return 0;
  }
}

/// What HDF5 converts the elements to. It widens bf16, for which NumPy has no letter.
Handle hostTypeFor(hid_t stored, char kind) {
  Handle type(H5Tcopy(stored));
  if (kind == 'f' || kind == 'i' || kind == 'u')
    H5Tset_order(type, H5T_ORDER_LE);
  if (kind != 'f' || (H5Tget_size(type) == 2 && H5Tget_ebias(type) == 15))
    return type;
  return Handle(H5Tcopy(H5Tget_size(type) == 8 ? H5T_IEEE_F64LE : H5T_IEEE_F32LE));
}

Array readDataset(const hdf5::Reader &file, const std::string &name, const std::string &shownAs,
                  TensorStorage &storage, int64_t maxBytes) {
  Handle dataset = file.dataset(file.root(), name);
  Handle stored(file.check(H5Dget_type(dataset)));
  Handle space(file.check(H5Dget_space(dataset)));
  Array array{kindOfStored(stored)};
  if (array.kind == 0 || H5Sget_simple_extent_type(space) == H5S_NULL)
    throw InputError("{}: does not hold numbers", shownAs);
  std::vector<hsize_t> extents(file.check(H5Sget_simple_extent_ndims(space)));
  file.check(H5Sget_simple_extent_dims(space, extents.data(), nullptr));
  Handle type = hostTypeFor(stored, array.kind);
  array.itemBytes = static_cast<int64_t>(H5Tget_size(type));
  array.shape.assign(extents.begin(), extents.end());
  std::optional<int64_t> bytes = arrayBytes(array.shape, array.itemBytes);
  if (!bytes)
    file.failDamaged(fmt::format("no array has the shape of {}", name));
  checkClaimedBytes(shownAs, *bytes, maxBytes);
  array.data = storage.allocate(*bytes, shownAs);
  file.check(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, array.data.data()));
  return array;
}

} // namespace

void writeOutputs(const std::filesystem::path &path, const Launch &launch, const Poll &poll) {
  TensorStorage storage;
  hdf5::Writer::write(path, kFormat, poll,
                      [&](hdf5::Writer &file) { writeTensors(file, launch, storage); });
}

void writeBoardOutputs(const std::filesystem::path &path, const Launch &launch, const BoardRun &run,
                       const Poll &poll) {
  TensorStorage storage;
  hdf5::Writer::write(path, kFormat, poll, [&](hdf5::Writer &file) {
    file.setText(file.root(), "device", run.device);
    file.setInteger(file.root(), "time_ns", std::llround(run.timeUs * 1000));
    file.setInteger(file.root(), "inputs_crc32", run.inputChecksum);
    writeTensors(file, launch, storage);
  });
}

void checkClaimedBytes(std::string_view shownAs, uint64_t bytes, int64_t maxBytes) {
  if (bytes > static_cast<uint64_t>(maxBytes))
    throw InputError("{}: claims {} bytes, far more than the tensor that it stands for", shownAs,
                     bytes);
}

ArrayFile openOutputs(const std::filesystem::path &path) {
  auto file = std::make_shared<hdf5::Reader>(path, kFormat, hdf5::Reader::Foreign::taken);
  hid_t root = file->root();
  std::vector<std::string> datasets = file->datasetNames(root);
  ArrayFile outputs;
  for (const std::string &name : datasets) {
    Handle dataset = file->dataset(root, name);
    outputs.names.push_back(H5Aexists(dataset, "argument") > 0 ? file->text(dataset, "argument")
                                                               : name);
  }
  if (H5Aexists(root, "inputs_crc32") > 0)
    outputs.run = {file->text(root, "device"),
                   static_cast<double>(file->integer(root, "time_ns")) / 1000,
                   file->integer(root, "inputs_crc32")};
  outputs.read = [file, datasets, shownAs = path.string()](size_t index, TensorStorage &storage,
                                                           int64_t maxBytes) {
    return readDataset(*file, datasets[index], fmt::format("{}: {}", shownAs, datasets[index]),
                       storage, maxBytes);
  };
  return outputs;
}

} // namespace tlasim::traces
