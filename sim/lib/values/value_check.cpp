#include "values/value_check.h"

#include "chip/run.h"
#include "support/error.h"
#include "traces/tensor_data.h"
#include "values/finite.h"
#include "values/origin_report.h"
#include "values/tracer.h"

#include <fmt/core.h>

namespace tlasim::sim {

ValueCheck::ValueCheck(Run &run, Poller &poll)
    : run(run), poll(poll), before(run.kernel, run.chip, run.launch, 1, true, poll),
      use(run.kernel, run.launch) {
  // Elements are visited one by one, and a stride of zero lets few bytes stand for any number.
  constexpr int64_t kMostSharingElements = (int64_t{1} << 32) - 1;
  for (size_t i = 0; i < run.launch.arguments.size(); ++i) {
    const ArgumentValue &tensor = run.launch.arguments[i];
    if (traces::arrayBytes(tensor.layout.origin, 1).value_or(INT64_MAX) >
            std::max(kMostSharingElements, 2 * std::ssize(tensor.data)) &&
        !tensor.data.empty())
      throw InputError("values cannot be checked, since '{}' has more than {} elements in {} bytes",
                       run.kernel.arguments[i].name, kMostSharingElements, tensor.data.size());
  }
}

bool ValueCheck::isWritten(int64_t argument, int64_t byte) const {
  std::span<const std::byte> now = run.launch.arguments[argument].data;
  int64_t size = isa::bytesOf(run.kernel.arguments[argument].type);
  if (byte + size > std::ssize(now))
    return false;
  // C++ may also write through a plain pointer, which takes no instruction.
  return use.isWritten(argument, byte + size - 1) ||
         (run.native && std::memcmp(&now[byte], &before.allTensors()[argument][byte], size) != 0);
}

void ValueCheck::reportUnwritten(int64_t argument) {
  if (use.isAllWritten(argument))
    return;
  const isa::Argument &declared = run.kernel.arguments[argument];
  const isa::Layout &layout = run.launch.arguments[argument].layout;
  ElementSet missed(layout);
  forEachElement(layout, declared.type, [&](const Position &position, int64_t byte) {
    if (!isWritten(argument, byte))
      missed.add(position, byte, isa::bytesOf(declared.type));
  });
  const std::vector<Happening> &writers = use.writersOf(argument);
  FindingLog &log = run.findings;
  if (missed.count == 0 || std::ranges::any_of(writers, [&](const Happening &write) {
        return log.silences(write.location, traces::FindingKind::unwritten);
      }))
    return;
  // A program ends with a barrier that has the line of the kernel itself.
  isa::LocationId whole = isa::kNoLocation;
  for (isa::FunctionKind kind : {isa::FunctionKind::cube, isa::FunctionKind::vector})
    if (const isa::Function *program = run.kernel.program(kind); program && !program->code.empty())
      whole = program->code.back().location;
  traces::Finding *finding = log.report({traces::FindingKind::unwritten, traces::Severity::warning,
                                         whole, isa::kNoLocation, argument});
  if (finding == nullptr)
    return;
  finding->message = "the kernel never writes " + missed.describe(declared.name);
  finding->fix = "check the bounds of the loops, the number of blocks, and the extents of the last "
                 "tile; a division that rounds down skips a tail";
  finding->buffer = declared.name;
  finding->firstByte = missed.firstByte;
  finding->endByte = missed.endByte;
  for (const Happening &write : writers)
    finding->locations.push_back(
        log.locate(write.location, "writes other parts, for the last time", write.occasion));
  if (writers.empty())
    finding->locations.push_back(log.locate(whole, "writes no part of it"));
}

template <class F> void ValueCheck::forEachNonFinite(int64_t argument, F visit) const {
  const ArgumentValue &tensor = run.launch.arguments[argument];
  isa::DType type = run.kernel.arguments[argument].type;
  if (!holdsNonFinite(type, tensor.data.data(), std::ssize(tensor.data)))
    return;
  forEachElement(tensor.layout, type, [&](const Position &position, int64_t byte) {
    if (isWritten(argument, byte))
      if (uint32_t bits = bitsAt(type, &tensor.data[byte]); isNonFinite(type, bits))
        visit(position, byte, bits);
  });
}

void ValueCheck::report(const Replay &replay) {
  std::vector<int64_t> outputs = use.outputs();
  bool isClean = true;
  for (int64_t argument : outputs) {
    poll();
    reportUnwritten(argument);
    forEachNonFinite(argument, [&](const Position &, int64_t, uint32_t) { isClean = false; });
  }
  if (isClean)
    return;

  Launch launch = run.launch;
  for (size_t i = 0; i < launch.arguments.size(); ++i)
    launch.arguments[i].data = before.allTensors()[i];
  // One replay finds what reaches the outputs. It may take one more to describe that, and a third
  // for the infinities that went into it.
  constexpr int kMaxReplays = 3;
  std::set<Tag> wanted;
  for (int replays = 1;; ++replays) {
    Tracer tracer(run, launch, wanted, poll);
    replay(tracer);
    OriginReport origins(run.kernel, launch, tracer.births);
    for (int64_t argument : outputs)
      forEachNonFinite(argument, [&](const Position &position, int64_t byte, uint32_t bits) {
        origins.add(argument, position, byte, bits, tracer.tagOf(argument, byte, bits));
      });
    if (origins.isDescribed(wanted) || replays == kMaxReplays)
      return origins.report(use, run.findings);
  }
}

} // namespace tlasim::sim
