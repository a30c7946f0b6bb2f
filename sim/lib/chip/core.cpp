#include "chip/core.h"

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
  scalar.start(std::make_unique<InterpretedSource>(run.programOf(id).code, block, run.poll), time);
}

PrintRecord &Core::newPrintRecord() {
  return run.result.prints.emplace_back(
      PrintRecord{id.kind(), id.number(), block.block, static_cast<int>(block.subBlock)});
}

void Core::printText(int64_t text, std::span<const int64_t> values) {
  PrintRecord &record = newPrintRecord();
  record.format = run.kernel.texts[text];
  record.values.assign(values.begin(), values.end());
}

void Core::halt(const Fault &fault, isa::LocationId location, isa::Pipe pipe) const {
  std::string place = fmt::format("on {} of {}, in block {}", nameOf(pipe), id.name(), block.block);
  traces::Finding finding{.kind = fault.kind, .message = fault.what()};
  bool hasOwn = fault.location != isa::kNoLocation;
  finding.locations.push_back(locate(run.kernel, hasOwn ? fault.location : location, place));
  if (hasOwn && pipe == isa::Pipe::V && fault.location != location)
    finding.locations.push_back(locate(run.kernel, location, "in this vector function"));
  throw Halt(std::move(finding));
}

} // namespace tlasim::sim
