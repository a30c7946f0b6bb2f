#include "chip/run.h"

#include "chip/pipe_buffer.h"
#include "chip/steering.h"
#include "native/native_run.h"
#include "sim/native.h"

#include <algorithm>

namespace tlasim::sim {

using isa::FunctionKind;

Placement::Placement(const isa::Kernel &kernel, const models::Chip &chip, int64_t blockCount)
    : usesCube(kernel.program(FunctionKind::cube) != nullptr),
      usesVector(kernel.program(FunctionKind::vector) != nullptr) {
  int seatsPerCluster = usesCube ? 1 : kVectorCoresPerCluster;
  seats = static_cast<int>(std::min<int64_t>(blockCount, chip.clusters * seatsPerCluster));
  seats -= static_cast<int>(seats % kernel.clusterBlocks());
  clusters = static_cast<int>(ceilDiv(seats, seatsPerCluster));
}

std::vector<CoreId> Placement::coresOf(int seat) const {
  if (usesCube && usesVector)
    return {{seat, 0}, {seat, 1}, {seat, 2}};
  if (usesCube)
    return {{seat, 0}};
  if (usesVector)
    return {CoreId::of(FunctionKind::vector, seat)};
  return {};
}

Run::Run(const isa::Kernel &given, const models::Chip &chip, const Launch &launch,
         const Options &options, Values values, Poller &poller)
    : kernel(options.native ? options.native->kernel : given), chip(chip), launch(launch),
      options(options), poll(std::ref(poller)), placement(kernel, chip, launch.blockCount),
      addresses(kernel, chip, launch),
      memories(kernel, chip, launch, placement.clusters, values == Values::OnCopies, poller),
      vectorUnit(
          kernel, chip, [this](const Access &access) { addresses.checkBounds(access); }, poll,
          options.check ? &allocationEnds : nullptr, &budget),
      data(memories, placement.clusters, options.threads, values != Values::None, poller),
      hasInventedData(std::ranges::any_of(launch.arguments, &ArgumentValue::invented)) {
  for (FunctionKind kind : {FunctionKind::cube, FunctionKind::vector})
    if (const isa::Function *function = kernel.program(kind))
      (kind == FunctionKind::cube ? cube : vector)
          .emplace(Program{{kernel, *function},
                           hasInventedData ? steeringRegisters(kernel, *function)
                                           : std::vector<bool>()});
  if (options.native)
    native = std::make_shared<NativeRun>(*this, *options.native);
  if (options.check && !options.timingOnly) {
    definedness.emplace(kernel, chip, allocationEnds, placement.clusters);
    for (int seat = 0; seat < placement.seats; ++seat)
      for (CoreId core : placement.coresOf(seat))
        memories.attach(core, definedness->of(core));
  }
}

void Run::skip(const Operation &operation, const Fault &fault) {
  // An endless loop may hold a fault.
  constexpr int64_t kMaxSkipped = 10000;
  bool isOfAddress = fault.kind == traces::FindingKind::out_of_bounds ||
                     fault.kind == traces::FindingKind::misaligned;
  if (!options.check || !isOfAddress || operation.command.opcode == isa::Opcode::Load ||
      ++skipped == kMaxSkipped)
    throw Halt();
  for (std::optional<Program> *program : {&cube, &vector})
    if (*program && skipped == 1)
      (*program)->steering = steeringRegisters(kernel, (*program)->code.function);
  if (definedness)
    data.submit(operation.occasion.core, {.standIn = Task::StandIn::Skipped}, {});
}

bool Run::mayBeMisled(CoreId core, const isa::op::Load &load) const {
  const std::vector<bool> &steering = programOf(core).steering;
  return hasSkipped() && (load.dst >= std::ssize(steering) || steering[load.dst]) &&
         (load.memory != isa::Memory::gm || memories.mayChange(load.src.owner()));
}

void Run::noteSteering(const Box *source) {
  bool isGlobal = source != nullptr && source->memory == isa::Memory::gm;
  // The scalar unit reads only records there, which hold the other core's operands and no data.
  if (isGlobal && isInPipeBuffer(kernel, source->start))
    return;
  bool holdsWhatWasGiven = isGlobal && !memories.mayChange(source->start.owner());
  result.inventedDataSteered |=
      holdsWhatWasGiven ? launch.arguments[source->start.owner()].invented : hasInventedData;
}

} // namespace tlasim::sim
