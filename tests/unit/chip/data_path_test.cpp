#include "bench.h"
#include "chip/data_path.h"
#include "sim/execute.h"

#include <cstring>
#include <random>

namespace tlasim::sim {
namespace {

using isa::Address;
using isa::Memory;

constexpr int kClusters = 5;

/// `y`, and `x` as a view of its later half.
struct AliasedTensors : Bench {
  AliasedTensors() : Bench(kVector) {
    std::iota(y.begin(), y.end(), 1);
    launch.arguments[0].data = launch.arguments[1].data.subspan(32768);
    memories.emplace(kernel, chip, launch, kClusters, false, poller);
  }

  Poller poller{options.interrupted};
  std::optional<Memories> memories;
};

isa::Command randomCopy(std::mt19937 &random) {
  auto below = [&](int64_t end) { return static_cast<int64_t>(random() % end); };
  int64_t rows = 1 + below(8), bytes = 4 + 4 * below(16), stride = 64 + 64 * below(8);
  int64_t ub = 32 * below(64), offset = 4 * below(2048);
  auto i32 = static_cast<int64_t>(isa::DType::i32);
  if (below(2) == 0)
    return {isa::Opcode::CopyGmToUb,
            {ub, Address::of(below(2), offset).bits(), rows, bytes, stride, 64, i32}};
  return {isa::Opcode::CopyUbToGm,
          {Address::of(1, offset + 32768 * below(2)).bits(), ub, rows, bytes, 64, stride, i32,
           below(4) > 0}};
}

TEST(DataPath, GivesTheValuesOfRunningInOrder) {
  for (int threads : {1, 2, 4}) {
    std::mt19937 random(threads);
    AliasedTensors plain, queued;
    DataPath path(*queued.memories, kClusters, threads, true, queued.poller);
    for (int step = 0; step < 30000; ++step) {
      CoreId core{static_cast<int>(random() % kClusters), 1 + static_cast<int>(random() % 2)};
      isa::Command copy = randomCopy(random);
      execute(copy, plain.memories->of(core));
      path.submit(core, {.cycles = 20, .command = copy}, footprintOf(copy));
      // Stretches with many scalar reads alternate with stretches that fill whole batches.
      if (step / 10000 == 1 || random() % (step < 10000 ? 10 : 3000) != 0)
        continue;
      Box read{random() % 4 == 0 ? Memory::ub : Memory::gm,
               Address::of(random() % 2, random() % 2048), 8};
      path.settle(core, read);
      ASSERT_EQ(std::memcmp(queued.memories->of(core).at(read.memory, read.start),
                            plain.memories->of(core).at(read.memory, read.start), 8),
                0);
    }
    path.finish();
    EXPECT_EQ(queued.y, plain.y);
  }
}

TEST(AccessIndex, KeepsTilesOfOneMatrixApart) {
  AliasedTensors tensors;
  auto tile = [&](int64_t row, int64_t column) {
    return HostRuns({Memory::gm, Address::of(1, row * 256 + column), 64, {{{16, 256}}}},
                    tensors.memories->of({}));
  };
  AccessIndex index;
  std::vector<TaskId> conflicts;
  for (uint32_t i = 0; i < 16; ++i)
    index.add(tile(int64_t{i >> 2} * 16, int64_t{i & 3} * 64), true, {i, 0}, conflicts);
  EXPECT_EQ(conflicts.size(), 0U);
  index.add(tile(15, 63), false, {}, conflicts);
  EXPECT_EQ(conflicts.size(), 4U);
}

} // namespace
} // namespace tlasim::sim
