#include "argument_sources.h"
#include "isa/number.h"
#include "isa/scalar.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <random>

namespace tlasim::runtime {
namespace {

using isa::DType;

/// The item that a random byte picks: finite, and small enough for long sums to stay so.
uint32_t inventedItem(DType type, int pick) {
  if (isa::bitsOf(type) == 4)
    return pick;
  return isa::encodeFloat(type,
                          type == DType::f8e8m0 ? 0.5 * (1 << pick % 3) : (pick - 127.5) / 128);
}

template <class Item> void fillRandomly(std::span<std::byte> data, DType type, uint64_t seed) {
  std::array<Item, 256> items{};
  for (int pick = 0; pick < 256; ++pick)
    items[pick] = static_cast<Item>(inventedItem(type, pick));
  std::mt19937_64 random(seed);
  uint64_t picks = 0;
  for (size_t index = 0; index < data.size() / sizeof(Item); ++index) {
    picks = index % 8 == 0 ? random() : picks >> 8;
    std::memcpy(&data[index * sizeof(Item)], &items[picks & 0xFF], sizeof(Item));
  }
}

void inventFloats(std::span<std::byte> data, DType type, uint64_t seed) {
  if (isa::bytesOf(type) == 4)
    fillRandomly<uint32_t>(data, type, seed);
  else if (isa::bytesOf(type) == 2)
    fillRandomly<uint16_t>(data, type, seed);
  else
    fillRandomly<uint8_t>(data, type, seed);
}

} // namespace

int64_t sampleBytes(const isa::Argument &declared) {
  std::optional<int64_t> array =
      traces::arrayBytes(declared.sampleShape, isa::bytesOf(declared.type));
  return std::max(isa::spanBytes(declared.sampleLayout, declared.type),
                  declared.sampleShape.empty() ? 0 : array.value_or(0));
}

LaunchArgument argumentFromSample(const isa::Argument &declared, uint64_t seed,
                                  traces::TensorStorage &storage) {
  const std::string &kept = declared.sampleData;
  if (declared.isTensor ? !hasSampleLayout(declared) : kept.empty())
    throw ArgumentError("argument '{0}' is missing and has no sample; give --arg {0}={1} or --case",
                        declared.name, declared.isTensor ? "FILE.npy" : "VALUE");
  LaunchArgument argument{declared.name, declared.isTensor, declared.type};
  if (!declared.isTensor) {
    uint64_t bits = 0;
    std::memcpy(&bits, kept.data(), kept.size());
    argument.scalar = isa::toRegister(declared.type, bits);
    return argument;
  }
  argument.layout = declared.sampleLayout;
  argument.arrayShape = declared.sampleShape;
  argument.data =
      storage.allocate(sampleBytes(declared), fmt::format("the sample of '{}'", declared.name));
  argument.invented = kept.empty();
  checkArgument(declared, argument);
  if (!kept.empty())
    std::memcpy(argument.data.data(), kept.data(), std::min(kept.size(), argument.data.size()));
  else if (isa::isFloat(declared.type))
    inventFloats(argument.data, declared.type, seed);
  return argument;
}

} // namespace tlasim::runtime
