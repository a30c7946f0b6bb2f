#include "chip/memories.h"

#include "support/error.h"

#include <algorithm>
#include <cstring>
#include <sys/mman.h>

namespace tlasim::sim {

using isa::Memory;

namespace {

int64_t clusterBytes(const models::Chip &chip) {
  int64_t bytes = chip.capacity(Memory::ub) + kOverReadSlack;
  for (int memory = 1; memory < isa::kMemoryCount; ++memory)
    bytes += chip.memoryBytes[memory] + kOverReadSlack;
  return bytes;
}

} // namespace

std::vector<AliasGroup> aliasGroupsOf(const std::vector<std::span<std::byte>> &tensors) {
  std::vector<size_t> order;
  for (size_t i = 0; i < tensors.size(); ++i)
    if (!tensors[i].empty())
      order.push_back(i);
  std::ranges::sort(order, {}, [&](size_t i) { return tensors[i].data(); });

  std::vector<AliasGroup> groups;
  for (size_t i : order) {
    std::byte *begin = tensors[i].data();
    if (groups.empty() || begin >= groups.back().end)
      groups.push_back({begin, begin});
    groups.back().end = std::max(groups.back().end, begin + tensors[i].size());
    groups.back().members.push_back(i);
  }
  return groups;
}

Memories::Memories(const isa::Kernel &kernel, const models::Chip &chip, const Launch &launch,
                   int clusters, bool privateCopies, Poller &poll) {
  placeTensors(kernel, launch, privateCopies, poll);
  std::byte *onChip = map(clusters * clusterBytes(chip));
  for (int cluster = 0; cluster < clusters; ++cluster)
    placeCluster(chip, onChip + cluster * clusterBytes(chip));
}

void Memories::Unmap::operator()(std::byte *start) const { munmap(start, bytes); }

std::byte *Memories::map(size_t bytes) {
  void *start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    throw InputError("the host cannot give the {} bytes of memory that this launch needs", bytes);
  return mappings.emplace_back(static_cast<std::byte *>(start), Unmap{bytes}).get();
}

std::byte *Memories::copyOf(std::span<const std::byte> bytes, Poller &poll) {
  constexpr size_t kBytesPerPoll = 1 << 20;
  std::byte *copy = map(bytes.size());
  for (size_t done = 0; done < bytes.size(); done += kBytesPerPoll) {
    poll();
    std::memcpy(copy + done, &bytes[done], std::min(kBytesPerPoll, bytes.size() - done));
  }
  return copy;
}

void Memories::placeTensors(const isa::Kernel &kernel, const Launch &launch, bool privateCopies,
                            Poller &poll) {
  for (const ArgumentValue &argument : launch.arguments)
    tensors.push_back(argument.data);
  changeable.resize(tensors.size());
  auto isWritable = [&](size_t i) {
    return !kernel.arguments[i].readOnly && !launch.arguments[i].writeProtected;
  };
  for (const AliasGroup &group : aliasGroupsOf(tensors)) {
    if (std::ranges::none_of(group.members, isWritable))
      continue;
    // A pipe buffer is the launch's own.
    bool isCopied = privateCopies && kernel.arguments[group.members.front()].bytesPerBlock == 0;
    std::byte *home = isCopied ? copyOf({group.begin, group.end}, poll) : group.begin;
    for (size_t i : group.members) {
      changeable[i] = true;
      tensors[i] = {home + (tensors[i].data() - group.begin), tensors[i].size()};
    }
  }
}

void Memories::placeCluster(const models::Chip &chip, std::byte *next) {
  auto take = [&](Memory memory) {
    std::span<std::byte> bytes(next, chip.capacity(memory));
    next += bytes.size() + kOverReadSlack;
    return bytes;
  };
  constexpr auto l1 = static_cast<size_t>(Memory::l1), ub = static_cast<size_t>(Memory::ub);
  CoreMemory cube{tensors};
  for (size_t memory = l1; memory < isa::kMemoryCount; ++memory)
    if (memory != ub)
      cube.onChip[memory] = take(static_cast<Memory>(memory));
  cube.clusterUb = {take(Memory::ub), take(Memory::ub)};
  cores.push_back(cube);
  for (std::span<std::byte> bytes : cube.clusterUb) {
    CoreMemory vector{tensors};
    vector.onChip[l1] = cube.onChip[l1];
    vector.onChip[ub] = bytes;
    cores.push_back(vector);
  }
}

} // namespace tlasim::sim
