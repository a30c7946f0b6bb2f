#include "vector/simt_races.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace tlasim::sim {
namespace {

constexpr size_t kPageBytes = 256;
/// Past this many, older accesses are forgotten. Threads take turns, so those that race seldom lie
/// so far apart.
constexpr size_t kMaxCells = size_t{1} << 21;
constexpr size_t kMaxSites = size_t{1} << 20;

bool overlap(std::span<const std::byte> a, std::span<const std::byte> b) {
  return std::less()(a.data(), b.data() + b.size()) && std::less()(b.data(), a.data() + a.size());
}

} // namespace

SimtRaces::SimtRaces(const CallContext &context, const isa::Function &function,
                     const CoreMemory &memory, VectorCall &call)
    : function(function), memory(memory), call(call), mayChange(memory.tensors.size()),
      recent(function.code.size()) {
  const std::vector<isa::Argument> &arguments = context.kernel.arguments;
  for (size_t writer = 0; writer < memory.tensors.size(); ++writer)
    if (writer >= arguments.size() || !arguments[writer].readOnly)
      for (size_t i = 0; i < memory.tensors.size(); ++i)
        mayChange[i] = mayChange[i] || overlap(memory.tensors[i], memory.tensors[writer]);
}

void SimtRaces::add(const Box &element, const void *stored, size_t thread,
                    const isa::Instruction &instruction) {
  size_t site = &instruction - function.code.data();
  if ((element.memory == isa::Memory::gm && !mayChange[element.start.owner()]) || site >= kMaxSites)
    return;
  if (cellCount > kMaxCells)
    forget();
  const std::byte *bytes = memory.at(element.memory, element.start);
  auto address = reinterpret_cast<uintptr_t>(bytes);
  size_t size = element.bytes;
  // The host may not have aligned the tensor.
  size_t grain = size_t{1} << std::countr_zero(address | size);
  Visit now{static_cast<uint32_t>(thread + 1), static_cast<uint32_t>(site)};
  for (size_t at = 0; at < size;) {
    Page &page = pageOf((address + at) / kPageBytes, site);
    if (page.grain == 0 || page.grain > grain)
      refine(page, grain);
    Cell &cell = page.cells[(address + at) % kPageBytes >> std::countr_zero(page.grain)];
    if (stored != nullptr && cell.writers[0].thread != 0)
      cell.hasVaried |=
          std::memcmp(bytes + at, static_cast<const std::byte *>(stored) + at, page.grain) != 0;
    visit(cell, now, stored != nullptr, element);
    at += page.grain;
  }
}

void SimtRaces::forget() {
  pages = {};
  cellCount = 0;
  std::ranges::fill(recent, std::pair<uintptr_t, Page *>());
}

SimtRaces::Page &SimtRaces::pageOf(uintptr_t number, size_t site) {
  if (recent[site].first != number)
    recent[site] = {number, &pages[number]};
  return *recent[site].second;
}

void SimtRaces::refine(Page &page, size_t grain) {
  std::vector<Cell> cells(kPageBytes / grain);
  for (size_t i = 0; page.grain != 0 && i < cells.size(); ++i)
    cells[i] = page.cells[i * grain / page.grain];
  cellCount += cells.size() - page.cells.size();
  page = {grain, std::move(cells)};
}

void SimtRaces::visit(Cell &cell, Visit now, bool writes, const Box &element) {
  auto isOther = [&](Visit old) { return old.thread != 0 && old.thread != now.thread; };
  for (Visit old : cell.writers)
    if (isOther(old))
      report(old, true, now, writes, element, writes && !cell.hasVaried);
  for (Visit old : cell.readers)
    if (writes && isOther(old))
      report(old, false, now, true, element, false);
  Visits &visits = writes ? cell.writers : cell.readers;
  visits[isOther(visits[0]) ? 1 : 0] = now;
}

void SimtRaces::report(Visit earlier, bool wrote, Visit later, bool writes, const Box &element,
                       bool isIdentical) {
  uint32_t first = earlier.site, second = later.site;
  if (!reported.emplace(std::min(first, second), std::max(first, second), isIdentical).second)
    return;
  auto party = [&](Visit visit, bool isWriter) {
    return InnerRace::Party{function.code[visit.site].location,
                            isWriter ? isa::AccessClass::scalar_store
                                     : isa::AccessClass::scalar_load,
                            static_cast<int>(visit.thread) - 1};
  };
  call.races.push_back({party(earlier, wrote), party(later, writes), element, isIdentical});
}

} // namespace tlasim::sim
