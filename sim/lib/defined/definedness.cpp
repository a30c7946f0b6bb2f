#include "defined/definedness.h"

#include <fmt/core.h>

namespace tlasim::sim {

using isa::Memory;
using traces::Finding;
using traces::Severity;

namespace {

std::string bufferOf(const Origin &origin) {
  return origin.buffer != nullptr ? fmt::format("'{}'", origin.buffer->name)
                                  : std::string(nameOf(origin.memory));
}

std::string subjectOf(const Origin *origin) {
  if (origin == nullptr)
    return "on-chip data that was never written";
  return fmt::format("data from {} {}",
                     origin->isPastEnd ? "past the end of" : "never-written bytes of",
                     bufferOf(*origin));
}

/// What the data does, as the end of a sentence.
std::string effectOf(const Escape &escape, const isa::Kernel &kernel) {
  const isa::OpcodeInfo &info = isa::infoOf(escape.opcode);
  const SpoiltBytes &bytes = escape.bytes;
  if (escape.operand.empty()) {
    int64_t first = bytes.start.offset();
    std::string more = bytes.total == bytes.length
                           ? ""
                           : fmt::format(", and {} more of the {} bytes written",
                                         bytes.total - bytes.length, bytes.written);
    return fmt::format("reaches bytes {} to {} of tensor '{}'{}", first, first + bytes.length - 1,
                       kernel.arguments[bytes.start.owner()].name, more);
  }
  if (info.unit == isa::Unit::CONTROL)
    return escape.opcode == isa::Opcode::If ? "decides a branch" : "decides how long a loop runs";
  bool isAddress =
      escape.operand == "src" || escape.operand == "dst" || escape.operand == "indices";
  return isAddress ? "decides an address"
                   : fmt::format("decides the `{}` of {}", escape.operand, info.mnemonic);
}

std::string fixOf(const Escape &escape, const Origin *origin, const isa::Kernel &kernel) {
  std::string otherwise =
      escape.isPartial() ? ", or write only the valid part of the tile to global memory" : "";
  if (origin == nullptr)
    return "write the buffer before it is read" + otherwise;
  int line = origin->location == isa::kNoLocation ? 0 : kernel.locations[origin->location].line;
  if (origin->isPastEnd)
    return fmt::format("mask off what line {} reads past the end of {}{}", line, bufferOf(*origin),
                       otherwise);
  return fmt::format("write those bytes of {} before line {} reads them, in every block{}",
                     bufferOf(*origin), line, otherwise);
}

void describe(const Escape &escape, const Origin *origin, const isa::Kernel &kernel,
              const FindingLog &log, Finding &finding) {
  finding.message = fmt::format("{} {}", subjectOf(origin), effectOf(escape, kernel));
  finding.fix = fixOf(escape, origin, kernel);
  finding.locations.push_back(log.locate(
      escape.location, escape.operand.empty() ? "writes it" : "uses it", escape.occasion));
  if (escape.operand.empty()) {
    finding.buffer = kernel.arguments[escape.bytes.start.owner()].name;
    finding.firstByte = escape.bytes.start.offset();
    finding.endByte = finding.firstByte + escape.bytes.length;
  }
  if (origin == nullptr)
    return;
  if (origin->location != escape.location)
    finding.locations.push_back(
        log.locate(origin->location, fmt::format("first reads it from {}", bufferOf(*origin))));
  if (origin->buffer != nullptr && origin->buffer->location != isa::kNoLocation)
    finding.locations.push_back(
        log.locate(origin->buffer->location, fmt::format("allocates {}", bufferOf(*origin))));
}

void reportEscape(const Escape &escape, const Origin *origin, const isa::Kernel &kernel,
                  FindingLog &log) {
  FindingLog::Identity identity{
      traces::FindingKind::uninitialized, escape.isPartial() ? Severity::warning : Severity::error,
      escape.location, origin != nullptr ? origin->location : isa::kNoLocation};
  if (Finding *finding = log.report(identity))
    describe(escape, origin, kernel, log, *finding);
  for (int64_t repeat = 1; repeat < escape.count; ++repeat)
    log.report(identity);
}

} // namespace

Definedness::Definedness(const isa::Kernel &kernel, const models::Chip &chip,
                         const AllocationEnds &ends, int clusters)
    : origins(clusters), scalarEscapes(static_cast<size_t>(clusters) * kCoresPerCluster) {
  constexpr auto l1 = static_cast<size_t>(Memory::l1), ub = static_cast<size_t>(Memory::ub);
  auto add = [&](size_t memory) {
    return &memories.emplace_back(chip.capacity(static_cast<Memory>(memory)));
  };
  for (Origins &itsOrigins : origins) {
    CoreShadow cube{ends, itsOrigins};
    for (size_t memory = l1; memory < isa::kMemoryCount; ++memory)
      cube.onChip[memory] = memory != ub ? add(memory) : nullptr;
    cube.clusterUb = {add(ub), add(ub)};
    if (!kernel.arguments.empty() && kernel.arguments.back().bytesPerBlock != 0) {
      cube.pipeBuffer = std::ssize(kernel.arguments) - 1;
      cube.onChip.front() = &memories.emplace_back(kernel.arguments.back().bytesPerBlock);
    }
    shadows.push_back(cube);
    for (ShadowMemory *own : cube.clusterUb) {
      CoreShadow &vector = shadows.emplace_back(CoreShadow{ends, itsOrigins});
      vector.pipeBuffer = cube.pipeBuffer;
      vector.onChip.front() = cube.onChip.front();
      vector.onChip[l1] = cube.onChip[l1];
      vector.onChip[ub] = own;
    }
  }
}

void Definedness::report(const isa::Kernel &kernel, FindingLog &log) const {
  for (size_t core = 0; core < shadows.size(); ++core)
    for (const Escapes *escapes : {&scalarEscapes[core], &shadows[core].escapes})
      for (const Escape &escape : escapes->list)
        reportEscape(escape, shadows[core].origins.find(escape.mark), kernel, log);
}

} // namespace tlasim::sim
