#include "native/windows.h"

#include "sim/alias_groups.h"
#include "sim/host_abi.h"
#include "support/error.h"

#include <algorithm>
#include <cstring>
#include <sys/mman.h>
#include <unistd.h>

namespace tlasim::sim {

using isa::Memory;

namespace {

/// On each side of a tensor. A pointer that strays less far is still known to be the tensor's.
constexpr size_t kMarginBytes = size_t{1} << 28;
/// Fills a page past the tensor's end, so that a store of zero there shows.
constexpr int kPastEndByte = 0xA5;
enum PageState : uint8_t { Closed, Readable, Written };

uintptr_t bitsOf(const void *pointer) { return reinterpret_cast<uintptr_t>(pointer); }

} // namespace

void Windows::Unmap::operator()(std::byte *start) const { munmap(start, bytes); }

Windows::Mapping Windows::reserve(size_t bytes, int protection, uintptr_t at) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel was built for this address
  void *start = mmap(reinterpret_cast<void *>(at), bytes, protection,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  Mapping mapping(start == MAP_FAILED ? nullptr : static_cast<std::byte *>(start), Unmap{bytes});
  if (!mapping || (at != 0 && bitsOf(start) != at))
    throw InputError("the host cannot give the address ranges that the kernel's C++ needs");
  // A child that another thread forks needs the address for its own launches.
  madvise(start, bytes, MADV_DONTFORK);
  return mapping;
}

Windows::Windows(const isa::Kernel &kernel, const Launch &launch, const CoreMemory &memory,
                 int64_t ubBytes)
    : kernel(kernel), launch(launch), tensors(memory.tensors), pageBytes(sysconf(_SC_PAGESIZE)) {
  uintptr_t ubStart = tlasim_host::windowOf(static_cast<int>(Memory::ub));
  addRange(reserve(ubBytes + 2 * kMarginBytes, PROT_NONE, ubStart - kMarginBytes), kMarginBytes,
           {static_cast<std::byte *>(nullptr), static_cast<size_t>(ubBytes)}, {});
  std::vector<AliasGroup> groups = aliasGroupsOf({tensors.begin(), tensors.end()});
  for (size_t i = 0; i < tensors.size(); ++i)
    if (kernel.arguments[i].isTensor && tensors[i].empty())
      groups.push_back({tensors[i].data(), tensors[i].data(), {i}});
  for (AliasGroup &group : groups)
    addRange(reserve(group.end - group.begin + 2 * kMarginBytes, PROT_NONE), kMarginBytes,
             {group.begin, group.end}, std::move(group.members));
  size_t count = 0;
  for (const Range &range : ranges)
    count += range.states.size();
  pages.reserve(count);
}

void Windows::addRange(Mapping mapping, size_t margin, std::span<std::byte> home,
                       std::vector<size_t> members) {
  size_t count = (home.size() + pageBytes - 1) / pageBytes;
  std::byte *start = mapping.get() + margin;
  ranges.push_back(
      {std::move(mapping), start, home, std::move(members), std::vector<uint8_t>(count),
       reserve((count + 1) * pageBytes, PROT_READ | PROT_WRITE), std::vector<uintptr_t>(count)});
}

const Windows::Range *Windows::rangeNear(uintptr_t pointer) const {
  for (const Range &range : ranges)
    if (pointer - bitsOf(range.mapping.get()) < range.mapping.get_deleter().bytes)
      return &range;
  return nullptr;
}

std::optional<Memory> Windows::memoryNear(uintptr_t pointer) const {
  if (const Range *range = rangeNear(pointer))
    return range->tensors.empty() ? Memory::ub : Memory::gm;
  for (Memory memory : {Memory::l1, Memory::l0a, Memory::l0b, Memory::l0c})
    if (pointer >> 32 == tlasim_host::windowOf(static_cast<int>(memory)) >> 32)
      return memory;
  return std::nullopt;
}

void *Windows::pointerTo(Memory memory, isa::Address address) const {
  if (memory != Memory::gm) // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<void *>(tlasim_host::windowOf(static_cast<int>(memory)) +
                                    address.offset());
  for (const Range &range : ranges)
    if (std::ranges::count(range.tensors, static_cast<size_t>(address.owner())) > 0)
      return range.start + (tensors[address.owner()].data() - range.home.data()) + address.offset();
  return nullptr;
}

isa::Address Windows::addressOf(Memory memory, uintptr_t pointer) const {
  if (memory != Memory::gm) {
    int64_t offset = static_cast<int32_t>(pointer), owner = isa::Address::kNoOwner, end = offset;
    for (const isa::Allocation &allocation : kernel.allocations) {
      int64_t itsEnd = allocation.address +
                       (allocation.sizedAtLaunch ? launch.dynamicUbBytes : allocation.bytes);
      if (allocation.memory == memory && allocation.address <= offset && itsEnd > end) {
        owner = &allocation - kernel.allocations.data();
        end = itsEnd;
      }
    }
    return isa::Address::of(owner, offset);
  }
  const Range *range = rangeNear(pointer);
  if (range == nullptr || range->tensors.empty())
    return isa::Address(static_cast<int64_t>(pointer));
  auto offsetIn = [&](size_t tensor) {
    return static_cast<int64_t>(pointer - bitsOf(range->start)) -
           (tensors[tensor].data() - range->home.data());
  };
  // Of tensors that overlap, the one that allows most from here on.
  size_t owner = std::ranges::max(range->tensors, {}, [&](size_t tensor) {
    int64_t offset = offsetIn(tensor), room = std::ssize(tensors[tensor]) - offset;
    return std::tuple(
        offset >= 0 && room > 0,
        !kernel.arguments[tensor].readOnly && !launch.arguments[tensor].writeProtected, room);
  });
  return isa::Address::of(static_cast<int64_t>(owner), offsetIn(owner));
}

bool Windows::admit(uintptr_t address, uintptr_t instruction) {
  auto *range = const_cast<Range *>(rangeNear(address));
  size_t offset = range != nullptr ? address - bitsOf(range->start) : 0;
  if (range == nullptr || offset >= range->home.size())
    return false;
  size_t number = offset / pageBytes, first = number * pageBytes;
  std::byte *page = range->start + first;
  uint8_t &state = range->states[number];
  if (state == Written || mprotect(page, pageBytes, PROT_READ | PROT_WRITE) != 0)
    return false;
  if (state == Readable) {
    std::memcpy(range->twins.get() + first, page, pageBytes);
    range->writers[number] = instruction;
    state = Written;
    return true;
  }
  size_t held = std::min(pageBytes, range->home.size() - first);
  std::memcpy(page, &range->home[first], held);
  std::memset(page + held, kPastEndByte, pageBytes - held);
  pages.push_back({range, number});
  state = Readable;
  return mprotect(page, pageBytes, PROT_READ) == 0;
}

bool Windows::hasWrites() const {
  return std::ranges::any_of(
      pages, [](const Page &page) { return page.range->states[page.number] == Written; });
}

void Windows::compare(const Page &page, const std::function<void(const Change &)> &changed) const {
  const Range &range = *page.range;
  Memory memory = range.tensors.empty() ? Memory::ub : Memory::gm;
  std::byte *now = range.start + page.number * pageBytes, *end = now + pageBytes;
  const std::byte *before = range.twins.get() + page.number * pageBytes;
  while (true) {
    std::tie(now, before) = std::mismatch(now, end, before);
    if (now == end)
      return;
    auto [after, afterBefore] = std::mismatch(now, end, before, std::not_equal_to());
    changed({memory, addressOf(memory, bitsOf(now)), {now, after}, range.writers[page.number]});
    now = after;
    before = afterBefore;
  }
}

void Windows::close(const std::function<void(const Change &)> &changed,
                    const std::function<void(int64_t, int64_t)> &wrote) {
  for (; !pages.empty(); pages.pop_back()) {
    const Page &page = pages.back();
    size_t first = page.number * pageBytes;
    if (std::exchange(page.range->states[page.number], Closed) == Written) {
      compare(page, changed);
      if (page.range->tensors.empty())
        wrote(static_cast<int64_t>(first),
              static_cast<int64_t>(std::min(pageBytes, page.range->home.size() - first)));
    }
    mprotect(page.range->start + first, pageBytes, PROT_NONE);
  }
}

} // namespace tlasim::sim
