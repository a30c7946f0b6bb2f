#pragma once

#include "chip/memories.h"
#include "values/scalar_tags.h"
#include "vector/call_context.h"

#include <deque>

namespace tlasim::sim {

struct Run;

/// Watches the replay of a launch, which computes nothing. It does all data work itself, on copies
/// of the tensors and on one thread, and keeps a tag with each NaN and infinity.
class Tracer final : public Observer, CallListener {
public:
  /// `launch` has the tensors as they were before `first` ran.
  Tracer(const Run &first, const Launch &launch, const std::set<Tag> &wanted, Poller &poll);

  void blockStarts(CoreId core, Interpreter &interpreter) override;
  void dispatched(CoreId core, const Operation &operation, double, const ExecutionContext &,
                  std::span<const Interpreter::ActiveLoop>) override;
  void started(CoreId core, const Operation &operation, const Timing &,
               const Footprint &footprint) override;

  /// Of an element of a tensor; zero if the replay has not come to these bits.
  Tag tagOf(int64_t argument, int64_t byte, uint32_t bits) const;

  Births births;

private:
  class ProgramTags;

  struct CoreState {
    TagMemory memory;
    const Interpreter *interpreter = nullptr;
    std::shared_ptr<ProgramTags> scalars;
    /// By sequence, for operations on their way: the tags of their operands, if any has one.
    std::map<int64_t, std::vector<Tag>> operands;
    /// The register that the load on its way is for.
    std::optional<int64_t> loadsInto;
  };

  void starts(Interpreter &interpreter) override;
  void starts(Interpreter &interpreter, StepBuilder &builder, const Machine &machine) override;

  void makePlanes(const Launch &launch, Poller &poll);
  void tagArguments(const Launch &launch);
  void trace(CoreState &core, const Operation &operation, const Footprint &footprint);
  void tagRawBits(const TagMemory &memory, const Access &write);

  const Run &first;
  Memories values;
  std::vector<std::unique_ptr<std::byte, void (*)(void *)>> tensorPlanes;
  std::deque<Memories> planes;
  std::vector<CoreState> cores;
  VectorUnit vectorUnit;
  /// Of the operation at hand.
  const TagMemory *running = nullptr;
  std::vector<Tag> operands;
};

} // namespace tlasim::sim
