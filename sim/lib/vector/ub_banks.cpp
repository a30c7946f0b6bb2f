#include "vector/ub_banks.h"

#include <algorithm>

namespace tlasim::sim {

namespace op = isa::op;

namespace {

constexpr int64_t kBlocks = isa::kVectorBytes / isa::kBlockBytes;

struct Blocks {
  isa::Address start;
  int64_t count = 0;
  int64_t stride = isa::kBlockBytes;
  bool isWrite = false;
};

Blocks blocksOfLoad(const op::VLoad &load) {
  using enum isa::LoadDist;
  if (load.dist == norm || load.dist == unaligned)
    return {load.src, kBlocks};
  return {load.src, load.dist == upsample || load.dist == unpack ? kBlocks / 2 : 1};
}

Blocks blocksOfStore(const op::VStore &store) {
  using enum isa::StoreDist;
  int64_t count = store.dist == norm || store.dist == unaligned ? kBlocks : kBlocks / 2;
  return {.start = store.dst, .count = store.dist == first_element ? 1 : count, .isWrite = true};
}

Blocks blocksOf(const isa::Command &command) {
  switch (command.opcode) {
  case isa::Opcode::VLoad:
    return blocksOfLoad(command.as<op::VLoad>());
  case isa::Opcode::VStore:
    return blocksOfStore(command.as<op::VStore>());
  case isa::Opcode::VLoadPair:
    return {command.as<op::VLoadPair>().src, 2 * kBlocks};
  case isa::Opcode::VLoadBlocks: {
    auto load = command.as<op::VLoadBlocks>();
    return {load.src, load.stride == 0 ? 1 : kBlocks, load.stride};
  }
  case isa::Opcode::VStoreBlocks: {
    auto store = command.as<op::VStoreBlocks>();
    return {store.dst, store.stride == 0 ? 1 : kBlocks, store.stride, true};
  }
  case isa::Opcode::PLoad:
    return {command.as<op::PLoad>().src, 1};
  case isa::Opcode::PStore:
    return {.start = command.as<op::PStore>().dst, .count = 1, .isWrite = true};
  default:
    return {isa::Address()};
  }
}

} // namespace

BankUse bankUseOf(const isa::Command &command, const models::VectorTiming &timing) {
  Blocks blocks = blocksOf(command);
  BankUse use{.owner = blocks.start.owner()};
  uint64_t lastBank = 2 * timing.bankGroups - 1;
  std::array<uint8_t, 2 * models::kMostBankGroups> wanted{};
  for (int64_t i = 0; i < blocks.count; ++i) {
    auto offset = static_cast<uint64_t>((blocks.start + i * blocks.stride).offset());
    uint64_t bank = offset / isa::kBlockBytes & lastBank;
    use.banks |= 1U << bank;
    use.turns = std::max<int64_t>(use.turns, ++wanted[blocks.isWrite ? bank & lastBank / 2 : bank]);
  }
  return use;
}

} // namespace tlasim::sim
