#include "data/footprint_builder.h"

#include "isa/type_rules.h"
#include "sim/fault.h"

#include <fmt/core.h>

#include <utility>

namespace tlasim::sim {
namespace {

constexpr int64_t kMaxGlobalStride = (int64_t{1} << 40) - 1;
constexpr int64_t kMaxOnChipStride = (int64_t{1} << 21) - 1;

std::string prefixed(isa::Opcode opcode, const std::string &reason) {
  return fmt::format("{}: {}", isa::infoOf(opcode).mnemonic, reason);
}

} // namespace

void FootprintBuilder::refuse(const std::string &reason) const {
  throw Fault(traces::FindingKind::operand, prefixed(opcode, reason));
}

void FootprintBuilder::limit(int64_t count, int64_t most, std::string_view what) const {
  if (count > most)
    refuse(fmt::format("{} {} are more than the {} that one instruction takes; use smaller tiles",
                       count, what, most));
}

Box::Axis FootprintBuilder::axis(isa::Memory memory, int64_t count, int64_t stride,
                                 std::string_view what, int64_t unit) const {
  if (count <= 1)
    return {count, 0};
  auto describe = [&](const std::string &rule) {
    return fmt::format("the {} in {} are {} bytes apart, but {}", what, nameOf(memory), stride,
                       rule);
  };
  bool global = memory == isa::Memory::gm;
  int64_t most = global ? kMaxGlobalStride : kMaxOnChipStride;
  if (stride < 0)
    refuse(describe("a stride cannot be negative"));
  if (stride > most)
    refuse(describe(fmt::format("a stride there is at most {}", most)));
  if (!global && stride % unit != 0)
    throw Fault(traces::FindingKind::misaligned,
                prefixed(opcode, describe(fmt::format("that must be a multiple of {}", unit))));
  return {count, stride};
}

void FootprintBuilder::add(Access access) {
  Box &box = access.box;
  auto &[inner, outer] = box.axes;
  if (box.bytes < 1 || inner.count < 1 || outer.count < 1)
    return;
  for (int step = 0; step < 2 && (inner.count == 1 || inner.stride == box.bytes); ++step) {
    box.bytes *= inner.count;
    inner = std::exchange(outer, {});
  }
  footprint.push_back(access);
}

void FootprintBuilder::addGroups(Access access, int64_t rows, int64_t rowBytes, int64_t groupBytes,
                                 int64_t groupStride) {
  int64_t whole = rowBytes / groupBytes;
  Box &box = access.box;
  box.bytes = rows * groupBytes;
  box.axes[0] = {whole, groupStride};
  add(access);
  box.start = box.start + whole * groupStride;
  box.bytes = rowBytes % groupBytes;
  box.axes[0] = {rows, groupBytes};
  add(access);
}

AccessKind FootprintBuilder::writeKind(isa::Atomic atomic, isa::DType type) const {
  if (atomic == isa::Atomic::none)
    return AccessKind::Write;
  if (!supportsAtomicAdd(type))
    refuse(fmt::format("there is no atomic add for {}", nameOf(type)));
  return AccessKind::AtomicAdd;
}

} // namespace tlasim::sim
