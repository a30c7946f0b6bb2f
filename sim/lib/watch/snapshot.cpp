#include "watch/snapshot.h"

#include "isa/number.h"
#include "traces/watched.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <numeric>

namespace tlasim::sim {

using isa::DType;
using isa::ProbeOrder;

namespace {

/// Numbers beyond this lie outside every memory, and sums of their products do not overflow.
constexpr int64_t kFarOutside = int64_t{1} << 48;

void appendElement(std::vector<std::byte> &array, DType type, uint64_t bits) {
  DType kept = traces::arrayType(type);
  if (kept != type)
    bits = std::bit_cast<uint32_t>(static_cast<float>(isa::decodeFloat(type, bits)));
  else if (type == DType::i1)
    bits &= 1;
  const auto *first = reinterpret_cast<const std::byte *>(&bits);
  array.insert(array.end(), first, first + isa::bytesOf(kept));
}

/// A tile's place in memory. In every layout, an element's offset is a sum over the axes.
struct TilePlace {
  isa::Layout layout;
  DType type;
  ProbeOrder order;
  /// The second is for the second half of `splitAxis`.
  std::array<std::span<std::byte>, 2> memories;
  int64_t firstByte = 0;
  size_t splitAxis = 0;
  int64_t half = kFarOutside;

  int64_t declaredOffset(size_t axis, int64_t at) const {
    auto times = [](int64_t a, int64_t b) {
      return static_cast<int64_t>(
          std::clamp<__int128>(static_cast<__int128>(a) * b, -kFarOutside, kFarOutside));
    };
    if (isa::isLinear(layout.tag) || (layout.tag == isa::LayoutTag::zNUnAlign && axis == 0))
      return times(at, layout.stride[axis]);
    int64_t inner = isa::fractalShape(layout.tag, type)[axis];
    return times(at % inner, layout.stride[2 * axis]) +
           times(at / inner, layout.stride[2 * axis + 1]);
  }

  /// The 910B starts a tile where the kernel says, but has its own order of the fractals.
  int64_t offset(size_t axis, int64_t at) const {
    int64_t start = std::clamp(layout.coord[axis], -kFarOutside, kFarOutside);
    if (order == ProbeOrder::as_declared)
      return declaredOffset(axis, start + at);
    int64_t block = isa::elementsPerBlock(type), fractal = isa::kFractalRows * block;
    int64_t down = ceilDiv(layout.origin[1], block);
    down = order == ProbeOrder::rows            ? down
           : order == ProbeOrder::rows_of_pairs ? roundUp(down, 2)
                                                : 2;
    start = declaredOffset(axis, start);
    if (axis == 0)
      return start + at % isa::kFractalRows * block + at / isa::kFractalRows * down * fractal;
    int64_t column = at / block;
    if (order != ProbeOrder::columns_of_pairs)
      return start + at % block + column * fractal;
    return start + at % block + column % 2 * fractal + declaredOffset(1, column / 2 * 2 * block);
  }
};

std::span<std::byte> bytesAround(const CoreMemory &memory, isa::Memory kind, isa::Address pointer) {
  if (kind != isa::Memory::gm)
    return memory.onChip[static_cast<size_t>(kind)];
  bool isOwned = pointer.owner() >= 0 && pointer.owner() < std::ssize(memory.tensors);
  return isOwned ? memory.tensors[pointer.owner()] : std::span<std::byte>();
}

void followToVectorCores(TilePlace &place, isa::UbTarget target, const CoreMemory &memory) {
  using enum isa::UbTarget;
  place.memories = {memory.clusterUb[target == aiv1 ? 1 : 0], memory.clusterUb[1]};
  if (target != split_m && target != split_n)
    return;
  place.splitAxis = target == split_m ? 0 : 1;
  int64_t unit = target == split_m ? 2 : 2 * isa::kFractalRows;
  place.half = roundUp(place.layout.origin[place.splitAxis], unit) / 2;
}

void followToPipeBuffer(TilePlace &place, const isa::op::CopyL0CToGm &copy,
                        const CoreMemory &memory) {
  isa::Layout &layout = place.layout;
  layout = isa::packedLayout(layout.tag, place.type, layout.origin);
  layout.stride[isa::isLinear(layout.tag) ? 0 : 3] = copy.dstStride / isa::bytesOf(place.type);
  place.memories[0] = bytesAround(memory, isa::Memory::gm, copy.dst);
  place.firstByte = copy.dst.offset();
}

void readTile(const TilePlace &place, std::vector<std::byte> &array, int64_t &outside) {
  const std::vector<int64_t> &shape = place.layout.origin;
  if (std::ranges::count(shape, 0) > 0)
    return;
  std::vector<std::vector<int64_t>> offsets(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis)
    for (int64_t at = 0; at < shape[axis]; ++at)
      offsets[axis].push_back(
          place.offset(axis, axis == place.splitAxis && at >= place.half ? at - place.half : at));
  int64_t count = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
  array.reserve(isa::bytesOf(traces::arrayType(place.type), count));
  int64_t width = isa::bitsOf(place.type), size = isa::bytesOf(place.type);
  std::vector<int64_t> position(shape.size());
  for (int64_t i = 0; i < count; ++i) {
    int64_t bit = place.firstByte * 8;
    for (size_t axis = 0; axis < shape.size(); ++axis)
      bit += offsets[axis][position[axis]] * width;
    std::span<std::byte> bytes = place.memories[position[place.splitAxis] >= place.half ? 1 : 0];
    uint64_t bits = 0;
    if (bit >= 0 && bit / 8 + size <= std::ssize(bytes))
      std::memcpy(&bits, &bytes[bit / 8], size);
    else
      ++outside;
    appendElement(array, place.type, bits >> (bit & 7));
    for (size_t axis = shape.size(); axis-- > 0;) {
      if (++position[axis] < shape[axis])
        break;
      position[axis] = 0;
    }
  }
}

} // namespace

Snapshot::Snapshot(const isa::Probe &probe, std::span<const int64_t> operands) : probe(&probe) {
  if (probe.kind == isa::ProbeKind::scalar) {
    value = operands[0];
  } else if (probe.kind != isa::ProbeKind::tile) {
    layout = isa::packedLayout<int64_t>({}, probe.type, {probe.lanes});
  } else {
    value = operands[0];
    if (probe.rank == 2 && static_cast<uint64_t>(operands[1]) < enumInfo(order).values.size())
      order = static_cast<ProbeOrder>(operands[1]);
    auto stride = operands.begin() + 2, origin = stride + probe.strideCount();
    auto coord = origin + probe.rank;
    layout = {probe.tag, {}, {stride, origin}, {origin, coord}, {coord, operands.end()}};
    // A tile outside its tensor has negative extents.
    for (int64_t &extent : layout.origin)
      extent = std::max<int64_t>(extent, 0);
  }
}

std::vector<std::byte> Snapshot::read(const CoreMemory &memory, const isa::Command &fixpipe,
                                      int64_t &outside) const {
  std::vector<std::byte> array;
  isa::Address pointer(value);
  if (probe->kind == isa::ProbeKind::scalar) {
    appendElement(array, probe->type, value);
  } else if (probe->kind == isa::ProbeKind::mask) {
    // A lane reads the bit of its first byte.
    std::span<std::byte> ub = bytesAround(memory, isa::Memory::ub, pointer);
    for (int64_t lane = 0; lane < probe->lanes; ++lane) {
      int64_t bit = pointer.offset() * 8 + lane * isa::kVectorBytes / probe->lanes;
      bool isInside = bit / 8 < std::ssize(ub);
      outside += isInside ? 0 : 1;
      array.push_back(isInside ? ub[bit / 8] >> bit % 8 & std::byte{1} : std::byte{});
    }
  } else {
    isa::Memory kind = probe->kind == isa::ProbeKind::tile ? probe->memory : isa::Memory::ub;
    TilePlace place{
        layout, probe->type, order, {bytesAround(memory, kind, pointer)}, pointer.offset()};
    if (probe->reach == isa::ProbeReach::cluster)
      followToVectorCores(place, probe->target, memory);
    else if (probe->reach == isa::ProbeReach::staged)
      followToPipeBuffer(place, fixpipe.as<isa::op::CopyL0CToGm>(), memory);
    readTile(place, array, outside);
  }
  return array;
}

} // namespace tlasim::sim
