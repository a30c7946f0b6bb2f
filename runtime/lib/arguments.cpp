#include "runtime/arguments.h"

#include "describe.h"
#include "runtime/grid.h"
#include "runtime/passed_arguments.h"

#include <algorithm>
#include <limits>

namespace tlasim::runtime {
namespace {

constexpr int64_t kMaxDynamicNumber = std::numeric_limits<int32_t>::max();

std::string describeKind(bool isTensor, isa::DType type) {
  return fmt::format("a {} of {}", isTensor ? "tensor" : "scalar", nameOf(type));
}

[[noreturn]] void refuse(const isa::Argument &declared, std::string_view expected,
                         std::string_view given) {
  throw ArgumentError("argument '{}': expected {}, got {}", declared.name, expected, given);
}

void checkNumbers(const isa::Argument &declared, std::string_view field,
                  const std::vector<int64_t> &expected, const std::vector<int64_t> &given) {
  auto matches = [](int64_t want, int64_t have) { return want == isa::kDynamic || want == have; };
  if (!std::ranges::equal(expected, given, matches))
    refuse(declared, fmt::format("{} {}", field, describeNumbers(expected)),
           describeNumbers(given));
  for (size_t i = 0; i < given.size(); ++i)
    if (expected[i] == isa::kDynamic && (given[i] < 0 || given[i] > kMaxDynamicNumber))
      refuse(declared,
             fmt::format("a dynamic {} to fit Int32, from 0 to {}", field, kMaxDynamicNumber),
             describeNumbers(given));
}

void checkLayout(const isa::Argument &declared, const isa::Layout &given) {
  const isa::Layout &expected = declared.layout;
  if (given.tag != expected.tag)
    refuse(declared, fmt::format("layout {}", nameOf(expected.tag)), nameOf(given.tag));
  if (given.rank() != expected.rank())
    refuse(declared,
           fmt::format("rank {} with shape {}", expected.rank(), describeNumbers(expected.origin)),
           fmt::format("rank {} with shape {}", given.rank(), describeNumbers(given.origin)));
  if (isa::isLinear(given.tag))
    checkNumbers(declared, "shape", expected.shape, given.shape);
  checkNumbers(declared, "origin_shape", expected.origin, given.origin);
  if (!isa::isLinear(given.tag))
    checkNumbers(declared, "fractal shape", expected.shape, given.shape);
  checkNumbers(declared, "stride", expected.stride, given.stride);
  checkNumbers(declared, "coord", expected.coord, given.coord);
}

void checkBytes(const isa::Argument &declared, const LaunchArgument &given) {
  int64_t needed = 0;
  try {
    needed = isa::spanBytes(given.layout, given.type);
  } catch (const InputError &error) {
    throw ArgumentError("argument '{}': {}", declared.name, error.what());
  }
  if (given.data.data() == nullptr && !given.data.empty())
    refuse(declared, "a tensor with data", "a null address");
  if (static_cast<size_t>(needed) > given.data.size())
    refuse(declared,
           fmt::format("{} bytes for shape {} and stride {}", needed,
                       describeNumbers(given.layout.origin), describeNumbers(given.layout.stride)),
           std::to_string(given.data.size()));
}

} // namespace

void checkArgument(const isa::Argument &declared, const LaunchArgument &given) {
  if (given.isTensor != declared.isTensor || given.type != declared.type)
    refuse(declared, describeKind(declared.isTensor, declared.type),
           describeKind(given.isTensor, given.type));
  if (!declared.isTensor)
    return;
  checkLayout(declared, given.layout);
  checkBytes(declared, given);
}

void checkBlockCount(int64_t blockCount) {
  if (blockCount < 1 || blockCount > isa::kMaxBlocks)
    throw ArgumentError("the block count must be from 1 to {}, got {}", isa::kMaxBlocks,
                        blockCount);
}

void checkLaunch(const isa::Kernel &kernel, const Launch &launch) {
  checkBlockCount(launch.blockCount);
  if (launch.dynamicUbBytes < 0 || launch.dynamicUbBytes > kMaxDynamicNumber)
    throw ArgumentError("the dynamic UB size must be from 0 to what UB holds, got {}",
                        launch.dynamicUbBytes);
  if (launch.arguments.size() != passedArguments(kernel).size())
    throw ArgumentError("{}, got {}", describeArguments(kernel), launch.arguments.size());
  for (size_t i = 0; i < launch.arguments.size(); ++i)
    checkArgument(kernel.arguments[i], launch.arguments[i]);
  if (std::optional<int64_t> blocks = blocksOfGrid(kernel, launch.arguments);
      blocks && blocks != launch.blockCount)
    throw ArgumentError("the kernel's grid has {} blocks, so the block count cannot be {}", *blocks,
                        launch.blockCount);
}

} // namespace tlasim::runtime
