#include "argument_sources.h"
#include "describe.h"
#include "isa/number.h"
#include "isa/scalar.h"
#include "npy.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

namespace tlasim::runtime {
namespace {

using isa::DType;
using traces::Array;

std::optional<int64_t> parseInteger(DType type, std::string_view text) {
  if (type == DType::i1 && (text == "true" || text == "True"))
    return 1;
  if (type == DType::i1 && (text == "false" || text == "False"))
    return 0;
  bool negative = text.starts_with('-');
  text.remove_prefix(negative || text.starts_with('+') ? 1 : 0);
  bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  text.remove_prefix(hexadecimal ? 2 : 0);
  uint64_t magnitude = 0;
  auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), magnitude, hexadecimal ? 16 : 10);
  if (error != std::errc{} || end != text.data() + text.size())
    return std::nullopt;
  auto value = static_cast<int64_t>(negative ? 0 - magnitude : magnitude);
  bool keepsSign = magnitude == 0 || negative == (isa::isSigned(type) && value < 0);
  return keepsSign && isa::toRegister(type, value) == value ? std::optional(value) : std::nullopt;
}

std::optional<int64_t> parseFloat(DType type, std::string_view text) {
  text.remove_prefix(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0);
  double value = 0;
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size())
    return std::nullopt;
  uint64_t bits = isa::encodeFloat(type, value);
  bool overflows = std::isfinite(value) && !std::isfinite(isa::decodeFloat(type, bits));
  return overflows ? std::nullopt : std::optional<int64_t>(bits);
}

int64_t parseScalar(const isa::Argument &declared, std::string_view text) {
  DType type = declared.type;
  if (auto bits = isa::isFloat(type) ? parseFloat(type, text) : parseInteger(type, text))
    return *bits;
  throw ArgumentError("argument '{}': expected {} that fits {}, got '{}'", declared.name,
                      isa::isFloat(type) ? "a number" : "an integer", nameOf(type), text);
}

/// NumPy lacks bf16, fp8 and fp4, so those come as raw bytes, integers, or ml_dtypes' own types.
std::string_view kindsFor(DType type) {
  if (!isa::isFloat(type))
    return type == DType::i1 ? "b" : isa::isSigned(type) ? "i" : "u";
  if (type == DType::f16 || type == DType::f32)
    return "f";
  return type == DType::f8e5m2 ? "Vuif" : "Vui";
}

void checkElementType(const isa::Argument &declared, const Array &array) {
  if (array.itemBytes != isa::bytesOf(declared.type) ||
      kindsFor(declared.type).find(array.kind) == std::string_view::npos)
    throw ArgumentError("argument '{}': expected elements of {}, got {}", declared.name,
                        nameOf(declared.type), array.typeName());
}

/// ml_dtypes gives each fp4 element a byte, where the chip packs two.
void packNibbles(const isa::Argument &declared, Array &array) {
  if (array.shape.empty() || array.shape.back() % 2 != 0)
    throw ArgumentError("argument '{}': expected an even last extent for {}, got shape {}",
                        declared.name, nameOf(declared.type), describeNumbers(array.shape));
  std::span<std::byte> data = array.data;
  for (size_t i = 0; i < data.size() / 2; ++i)
    data[i] = (data[2 * i] & std::byte{0xF}) | data[2 * i + 1] << 4;
  array.shape.back() /= 2;
  array.data = data.first(data.size() / 2);
}

/// Whether the array stands in for the very buffer that the kernel was compiled with.
bool isLikeSample(const isa::Argument &declared, const Array &array) {
  if (!hasSampleLayout(declared))
    return false;
  bool mayBeFlat = !isa::isLinear(declared.layout.tag) || isa::bitsOf(declared.type) < 8;
  return std::ssize(array.data) == sampleBytes(declared) &&
         (array.shape == declared.sampleShape || (mayBeFlat && array.shape.size() == 1));
}

[[noreturn]] void refuseFractals(const isa::Argument &declared, const Array &array) {
  if (!hasSampleLayout(declared))
    throw ArgumentError("argument '{}': a {} tensor without a sample must come from a case",
                        declared.name, nameOf(declared.layout.tag));
  throw ArgumentError("argument '{}': expected the {} buffer in shape {} or flat, with {} bytes; "
                      "got shape {}",
                      declared.name, nameOf(declared.layout.tag),
                      describeNumbers(declared.sampleShape), sampleBytes(declared),
                      describeNumbers(array.shape));
}

/// The layout that from_dlpack gives such an array.
isa::Layout layoutOf(const isa::Argument &declared, const Array &array) {
  isa::LayoutTag tag = declared.layout.tag;
  if (!isa::isLinear(tag))
    refuseFractals(declared, array);
  std::vector<int64_t> origin = array.shape.empty() ? std::vector<int64_t>{1} : array.shape;
  origin.back() *= isa::bitsOf(declared.type) < 8 ? 2 : 1;
  if (tag == isa::LayoutTag::ColumnMajor)
    std::ranges::reverse(origin);
  return isa::packedLayout(tag, declared.type, origin);
}

LaunchArgument tensorFrom(const isa::Argument &declared, const Array &array,
                          traces::TensorStorage &storage) {
  LaunchArgument tensor{.name = declared.name,
                        .isTensor = true,
                        .type = declared.type,
                        .data = array.data,
                        .layout = declared.sampleLayout,
                        .arrayShape = array.shape};
  if (isLikeSample(declared, array))
    return tensor;
  isa::Layout dense = layoutOf(declared, array);
  if (dense.origin != tensor.layout.origin || dense == tensor.layout ||
      isa::bitsOf(declared.type) < 8) {
    tensor.layout = dense;
    return tensor;
  }
  // The sample was a view with gaps, which a .npy file does not keep.
  tensor.data = storage.allocate(isa::spanBytes(tensor.layout, tensor.type), declared.name);
  tensor.arrayShape.clear();
  traces::scatter(tensor.layout, array.itemBytes, array.data, tensor.data);
  return tensor;
}

LaunchArgument scalarFrom(const isa::Argument &declared, const Array &array) {
  if (std::ssize(array.data) != array.itemBytes)
    throw ArgumentError("argument '{}': expected a scalar, got shape {}", declared.name,
                        describeNumbers(array.shape));
  uint64_t bits = 0;
  std::memcpy(&bits, array.data.data(), array.data.size());
  return {declared.name, false, declared.type, isa::toRegister(declared.type, bits)};
}

} // namespace

LaunchArgument argumentFromText(const isa::Argument &declared, const std::string &text,
                                traces::TensorStorage &storage) {
  if (!declared.isTensor && !text.ends_with(".npy"))
    return {declared.name, false, declared.type, parseScalar(declared, text)};
  if (std::error_code ignored;
      !std::filesystem::exists(text, ignored) && (text.empty() || parseFloat(DType::f32, text)))
    throw ArgumentError("argument '{}': expected a .npy file for this tensor, got '{}'",
                        declared.name, text);
  Array array = readNpy(text, storage);
  try {
    checkElementType(declared, array);
    if (!declared.isTensor)
      return scalarFrom(declared, array);
    if (isa::bitsOf(declared.type) < 8 && array.kind == 'V')
      packNibbles(declared, array);
    LaunchArgument tensor = tensorFrom(declared, array, storage);
    checkArgument(declared, tensor);
    return tensor;
  } catch (const ArgumentError &error) {
    bool isTransposed = declared.layout.tag == isa::LayoutTag::ColumnMajor;
    throw ArgumentError("{}: {}{}", text, error.what(),
                        isTransposed ? "; a ColumnMajor (M, N) tensor takes an (N, M) array" : "");
  }
}

} // namespace tlasim::runtime
