#pragma once

#include "vector/access_order.h"
#include "vector/call_context.h"
#include "vector/register_flow.h"
#include "vector/site_bytes.h"
#include "vector/step_builder.h"

#include <boost/container/small_vector.hpp>

#include <set>

namespace tlasim::sim {

/// Finds the UB accesses of a SIMD function that neither a barrier nor a data dependence orders.
/// It takes one call at a time, and its memory does not grow with the length of the call.
class SimdRaces {
public:
  SimdRaces(const CallContext &context, const isa::Function &function);

  /// Starts a call, whose races and used loads will go into `call`.
  void start(VectorCall &call);
  /// Comes before the instruction's steps and accesses.
  void enter(const isa::Instruction &instruction, const StepBuilder &builder);
  void add(const Access &access);
  void finish();

private:
  struct Event {
    uint32_t site;
    uint32_t runCount = 0;
    /// Bytes of a register: up to the mask's last lane, and those of the results that are used.
    int16_t maskEnd, used = 0;
    bool overReads = false;
  };
  struct Run {
    isa::Address start;
    int64_t bytes;
  };
  /// The bytes of one 32-byte block that an access touched, and no store since.
  struct Record {
    AccessId id;
    uint32_t site, bytes;
  };
  using Records = boost::container::small_vector<Record, 2>;

  /// Looks back from the newest event, then judges the oldest `count`.
  void judge(size_t count, int usedAtEnd);
  void judge(const Event &event, std::span<const Run> runs);
  void touch(Run run, AccessId id, uint32_t site, const Past &past);
  void report(const Record &earlier, const Record &later, Run shared);

  const CallContext &context;
  const isa::Function &function;
  std::vector<RegisterFlow> flows;

  VectorCall *call = nullptr;
  /// Not judged yet, since it is still open which lanes are used.
  std::vector<Event> events;
  std::vector<Run> runs;

  SiteBytes usedLoads{function.code.size()};
  AccessOrder order;
  /// By register.
  std::vector<Past> pasts;
  std::vector<Records> blocks;
  std::vector<int64_t> touchedBlocks;
  std::set<std::pair<uint32_t, uint32_t>> reported;
};

} // namespace tlasim::sim
