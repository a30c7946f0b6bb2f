#pragma once

#include "vector/call_context.h"

#include <set>
#include <unordered_map>

namespace tlasim::sim {

/// Finds the bytes that two threads of one call touch between the same barriers, one of them
/// writing. Accesses are aligned elements, and are told apart by their host address.
class SimtRaces {
public:
  SimtRaces(const CallContext &context, const isa::Function &function, const CoreMemory &memory,
            VectorCall &call);

  /// `stored` points to the bytes of a store, which has not happened yet, and is null for a load.
  void add(const Box &element, const void *stored, size_t thread,
           const isa::Instruction &instruction);
  /// All threads have met at a barrier.
  void forget();

private:
  struct Visit {
    /// One more than the thread's index, or zero for no visit.
    uint32_t thread : 12 = 0;
    uint32_t site : 20 = 0;
  };
  /// Two different threads are enough for any third to find one that is not itself.
  using Visits = std::array<Visit, 2>;
  struct Cell {
    Visits writers, readers;
    /// Not all of its writes had the same bytes.
    bool hasVaried = false;
  };
  /// A cell for every `grain` bytes, which shrinks to fit the accesses.
  struct Page {
    size_t grain = 0;
    std::vector<Cell> cells;
  };

  Page &pageOf(uintptr_t number, size_t site);
  void refine(Page &page, size_t grain);
  void visit(Cell &cell, Visit now, bool writes, const Box &element);
  void report(Visit earlier, bool wrote, Visit later, bool writes, const Box &element,
              bool isIdentical);

  const isa::Function &function;
  const CoreMemory &memory;
  VectorCall &call;
  /// By argument: whether the function could write its bytes, through it or through an alias.
  std::vector<bool> mayChange;

  std::unordered_map<uintptr_t, Page> pages;
  size_t cellCount = 0;
  /// By instruction: the page that it used last.
  std::vector<std::pair<uintptr_t, Page *>> recent;
  std::set<std::tuple<uint32_t, uint32_t, bool>> reported;
};

} // namespace tlasim::sim
