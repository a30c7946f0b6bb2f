#include "chip/core.h"

#include "check/wording.h"
#include "chip/address_fault.h"
#include "native/native_run.h"

#include <fmt/core.h>

namespace tlasim::sim {

Core::Core(const sc_core::sc_module_name &name, CoreId id, Run &run, SharedParts shared)
    : sc_module(name), id(id), run(run), shared(shared),
      block{.arguments = run.launch.arguments.data(),
            .blockCount = run.launch.blockCount,
            .subBlock = run.placement.usesCube && id.slot == 2 ? 1 : 0},
      scalar(*this), sync(*this), unitFlags(id.isCube() ? run.chip.capacity(isa::Memory::l0c) : 0) {
  for (size_t i = 0; i < pipes.size(); ++i)
    if (auto kind = static_cast<isa::Pipe>(i); isa::hasPipe(id.kind(), kind))
      pipes[i] = std::make_unique<Pipe>(std::string(nameOf(kind)).c_str(), *this, kind);
}

void Core::startBlock(int64_t number, Cycle time) {
  block.block = number;
  if (run.definedness) {
    run.definedness->scalarEscapesOf(id).occasion = {id, isa::Pipe::S,
                                                     static_cast<int32_t>(number)};
    run.data.submit(id, {.standIn = Task::StandIn::BlockStart}, {});
  }
  auto program =
      std::make_unique<InterpretedSource>(run.programOf(id).code, block, run.budget, run.poll);
  program->showTo(run.observers, id);
  std::unique_ptr<InstructionSource> source = std::move(program);
  if (run.native)
    source = run.native->sourceFor(id, block, std::move(source));
  scalar.start(std::move(source), time);
}

PrintRecord &Core::newPrintRecord(int64_t values) {
  run.printedValues += values;
  if (run.result.prints.size() == kMaxPrints || run.printedValues > kMaxPrintedValues)
    throw Fault(traces::FindingKind::operand,
                fmt::format("a launch may print {} times, and {} values in all", kMaxPrints,
                            kMaxPrintedValues));
  return run.result.prints.emplace_back(
      PrintRecord{id.kind(), id.number(), block.block, static_cast<int>(block.subBlock)});
}

void Core::printText(int64_t text, std::span<const int64_t> values) {
  PrintRecord &record = newPrintRecord(std::ssize(values));
  record.format = run.kernel.texts[text];
  record.values.assign(values.begin(), values.end());
}

void Core::report(const Fault &fault, isa::LocationId location, const Occasion &occasion) const {
  isa::LocationId line = fault.location != isa::kNoLocation ? fault.location : location;
  traces::Finding *finding = run.findings.reportFault({.kind = fault.kind, .first = line});
  if (finding == nullptr)
    return;
  finding->message = fault.what();
  if (const auto *address = dynamic_cast<const AddressFault *>(&fault)) {
    finding->fix = address->fix;
    finding->buffer = address->buffer;
    finding->firstByte = address->firstByte;
    finding->endByte = address->endByte;
  } else if (fault.kind == traces::FindingKind::misaligned) {
    finding->fix = "round the tile's offset and the pitch of its rows up to that multiple";
  } else if (fault.kind == traces::FindingKind::endless ||
             fault.kind == traces::FindingKind::budget) {
    finding->fix = fixForLoop(fault.kind);
  }
  finding->locations.push_back(run.findings.locate(line, "", occasion));
  if (occasion.pipe == isa::Pipe::V && line != location)
    finding->locations.push_back(locateVectorFunction(run.findings, {location, occasion}));
}

void Core::halt(const Fault &fault, isa::LocationId location, const Occasion &occasion) const {
  report(fault, location, occasion);
  throw Halt();
}

} // namespace tlasim::sim
