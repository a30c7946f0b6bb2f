#include "compare/pairing.h"

#include "describe.h"
#include "isa/number.h"
#include "isa/scalar.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <set>

namespace tlasim::runtime {
namespace {

using isa::DType;
using Shape = std::vector<int64_t>;

int64_t countOf(const traces::Array &array) { return std::ssize(array.data) / array.itemBytes; }

/// Whether one shape is the other with some neighbouring axes merged.
bool isReshapeOf(const Shape &a, const Shape &b) {
  auto cuts = [](const Shape &shape) {
    std::set<int64_t> products{1};
    int64_t product = 1;
    for (int64_t extent : shape)
      products.insert(product *= extent);
    return products;
  };
  return std::ranges::includes(cuts(a), cuts(b)) || std::ranges::includes(cuts(b), cuts(a));
}

bool isMatrixInFractals(const LaunchArgument &tensor) {
  return (tensor.layout.tag == isa::LayoutTag::zN || tensor.layout.tag == isa::LayoutTag::nZ) &&
         isa::bitsOf(tensor.type) >= 8;
}

/// Of an element of such a matrix, counted along its rows.
int64_t byteInFractals(const LaunchArgument &tensor, int64_t place) {
  const isa::Layout &layout = tensor.layout;
  Shape position{layout.coord[0] + place / layout.origin[1],
                 layout.coord[1] + place % layout.origin[1]};
  return isa::elementOffset(layout, tensor.type, position) * isa::bytesOf(tensor.type);
}

/// The inverse. Padding counts as the nearest element.
int64_t placeInFractals(const LaunchArgument &tensor, int64_t byte) {
  const isa::Layout &layout = tensor.layout;
  std::array<size_t, 4> leaves{0, 1, 2, 3};
  std::ranges::sort(leaves, std::greater(), [&](size_t leaf) { return layout.stride[leaf]; });
  std::array<int64_t, 4> at{};
  int64_t offset = byte / isa::bytesOf(tensor.type);
  for (size_t leaf : leaves) {
    at[leaf] = std::min(offset / std::max<int64_t>(layout.stride[leaf], 1), layout.shape[leaf] - 1);
    offset -= at[leaf] * layout.stride[leaf];
  }
  auto along = [&](size_t axis) {
    int64_t index = at[2 * axis] + at[2 * axis + 1] * layout.shape[2 * axis] - layout.coord[axis];
    return std::clamp<int64_t>(index, 0, layout.origin[axis] - 1);
  };
  return along(0) * layout.origin[1] + along(1);
}

traces::Array rowsOfFractals(const LaunchArgument &tensor, const std::string &name,
                             traces::TensorStorage &storage) {
  int64_t size = isa::bytesOf(tensor.type),
          count = tensor.layout.origin[0] * tensor.layout.origin[1];
  std::span<std::byte> rows = storage.allocate(count * size, name);
  for (int64_t place = 0; place < count; ++place) {
    int64_t byte = byteInFractals(tensor, place);
    if (byte + size > std::ssize(tensor.data))
      throw InputError("the array of '{}' is too small for its fractals", name);
    std::memcpy(&rows[place * size], &tensor.data[byte], size);
  }
  return {'V', size, tensor.layout.origin, rows};
}

traces::Array arrayFor(const LaunchArgument &tensor, const std::string &name,
                       const Expectation &expectation, traces::TensorStorage &storage) {
  const traces::Array &given = expectation.array;
  traces::Array own = traces::arrayOf(tensor, storage);
  if (isMatrixInFractals(tensor) && given.shape == tensor.layout.origin && given.shape != own.shape)
    return rowsOfFractals(tensor, name, storage);
  if (countOf(own) == countOf(given) &&
      (isReshapeOf(own.shape, given.shape) ||
       (isa::isLinear(tensor.layout.tag) && given.shape == traces::denseShape(tensor.layout))))
    return own;
  // The whole of a larger array, of which the tensor is a part.
  if (countOf(own) != countOf(given) && std::ssize(tensor.data) == countOf(given) * own.itemBytes)
    return {own.kind, own.itemBytes, given.shape, tensor.data};
  bool isTransposed = tensor.layout.tag == isa::LayoutTag::ColumnMajor;
  throw InputError("{}: expected shape {} for '{}', got {}{}", expectation.source,
                   describeNumbers(own.shape), name, describeNumbers(given.shape),
                   isTransposed ? "; a ColumnMajor (M, N) tensor is an (N, M) array" : "");
}

/// Empty for doubles.
std::optional<DType> numberType(const traces::Array &array) {
  if (array.kind == 'f')
    return array.itemBytes == 8 ? std::nullopt
                                : std::optional(array.itemBytes == 4 ? DType::f32 : DType::f16);
  constexpr std::array kSigned{DType::i8, DType::i16, DType::i32, DType::i64};
  constexpr std::array kUnsigned{DType::u8, DType::u16, DType::u32, DType::u64};
  return (array.kind == 'i' ? kSigned
                            : kUnsigned)[std::countr_zero(static_cast<uint64_t>(array.itemBytes))];
}

bool isRaw(const traces::Array &array) {
  return array.kind == 'V' || (array.kind == 'f' && array.itemBytes == 1);
}

/// NumPy lacks bf16, fp8 and fp4, so those may come as their bits.
std::optional<DType> expectedType(DType declared, DType compared, const std::string &name,
                                  const Expectation &expectation) {
  const traces::Array &array = expectation.array;
  bool comesAsBits = isa::isFloat(declared) && declared != DType::f16 && declared != DType::f32;
  if (comesAsBits && array.itemBytes == isa::bytesOf(declared) &&
      (isRaw(array) || array.kind == 'i' || array.kind == 'u'))
    return compared;
  if (isRaw(array) || declared != compared)
    throw InputError("{}: '{}' holds {}, which cannot be compared with {}", expectation.source,
                     name, nameOf(declared), array.typeName());
  return numberType(array);
}

} // namespace

Elements::Elements(std::span<const std::byte> data, std::optional<DType> type)
    : type(type), data(data), itemBytes(type ? isa::bytesOf(*type) : 8) {
  if (type && isa::isFloat(*type) && itemBytes <= 2 && data.size() > size_t{1} << 8 * itemBytes)
    for (uint64_t bits = 0; bits < uint64_t{1} << 8 * itemBytes; ++bits)
      decoded.push_back(isa::decodeFloat(*type, bits));
}

uint64_t Elements::bits(int64_t at) const {
  auto load = [&]<class Word>(Word word) -> uint64_t {
    std::memcpy(&word, &data[at * sizeof word], sizeof word);
    return word;
  };
  return itemBytes == 4   ? load(uint32_t{})
         : itemBytes == 2 ? load(uint16_t{})
         : itemBytes == 1 ? load(uint8_t{})
                          : load(uint64_t{});
}

double Elements::real(int64_t at) const {
  if (!type)
    return std::bit_cast<double>(bits(at));
  if (*type == DType::f32)
    return std::bit_cast<float>(static_cast<uint32_t>(bits(at)));
  if (!isa::isFloat(*type))
    return static_cast<double>(exact(at));
  return decoded.empty() ? isa::decodeFloat(*type, bits(at)) : decoded[bits(at)];
}

long double Elements::exact(int64_t at) const {
  if (!type || isa::isFloat(*type))
    return real(at);
  if (isa::isSigned(*type))
    return static_cast<long double>(isa::toRegister(*type, bits(at)));
  return static_cast<long double>(bits(at));
}

Pairing::Pairing(const LaunchArgument &tensor, const std::string &name,
                 const Expectation &expectation)
    : tensor(tensor), array(arrayFor(tensor, name, expectation, storage)),
      type(isa::bitsOf(tensor.type) < 8 ? DType::u8 : tensor.type), count(countOf(array)),
      shape(expectation.array.shape.size() > 1 ? expectation.array.shape : array.shape),
      got(array.data, type),
      expected(expectation.array.data, expectedType(tensor.type, type, name, expectation)) {}

int64_t Pairing::byteAt(int64_t place) const {
  if (array.data.data() == tensor.data.data())
    return place * array.itemBytes;
  if (isMatrixInFractals(tensor))
    return byteInFractals(tensor, place);
  const isa::Layout &layout = tensor.layout;
  int64_t offset = 0;
  for (size_t step = 0; step < layout.rank(); ++step) {
    size_t axis = layout.tag == isa::LayoutTag::RowMajor ? layout.rank() - 1 - step : step;
    offset += (layout.coord[axis] + place % layout.origin[axis]) * layout.stride[axis];
    place /= layout.origin[axis];
  }
  return offset * array.itemBytes;
}

int64_t Pairing::placeOf(int64_t byte) const {
  int64_t offset = std::max<int64_t>(byte - byteAt(0), 0) / array.itemBytes;
  if (array.data.data() == tensor.data.data())
    return std::min(offset, count - 1);
  if (isMatrixInFractals(tensor))
    return placeInFractals(tensor, byte);
  const isa::Layout &layout = tensor.layout;
  std::vector<size_t> axes(layout.rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, std::greater(), [&](size_t axis) { return layout.stride[axis]; });
  Shape dense = isa::packedLayout(layout.tag, type, layout.origin).stride;
  int64_t place = 0;
  for (size_t axis : axes) {
    int64_t stride = layout.stride[axis];
    int64_t at = stride == 0 ? 0 : std::min(offset / stride, layout.origin[axis] - 1);
    offset -= at * stride;
    place += at * dense[axis];
  }
  return place;
}

Index Pairing::indexAt(int64_t place) const {
  Index index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; place /= shape[axis])
    index[axis] = place % shape[axis];
  return index;
}

double onlyNumberOf(const traces::Array &array, const std::string &what) {
  if (countOf(array) != 1 || isRaw(array))
    throw InputError("{}: expected one number, got shape {} of {}", what,
                     describeNumbers(array.shape), array.typeName());
  return Elements(array.data, numberType(array)).real(0);
}

} // namespace tlasim::runtime
