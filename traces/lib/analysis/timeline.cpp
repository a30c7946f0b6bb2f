#include "analysis/timeline.h"

#include "isa/kernel.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace tlasim::traces {
namespace {

Role roleOfMnemonic(std::string_view mnemonic) {
  using enum isa::Opcode;
  std::optional<isa::Opcode> opcode = isa::findOpcode(mnemonic);
  if (!opcode || isa::infoOf(*opcode).unit != isa::Unit::SYNC)
    return Role::work;
  return opcode == SetFlag || opcode == Unlock || opcode == CrossSet ? Role::signal : Role::wait;
}

} // namespace

Timeline::Timeline(const Trace &trace)
    : trace(trace), lanes(trace.cores.size()), busy(trace.cores.size()),
      programs(trace.cores.size()) {
  for (const std::string &mnemonic : trace.operations)
    roles.push_back(roleOfMnemonic(mnemonic));
  for (Row row = 0; row < std::ssize(trace.events); ++row) {
    const Event &event = trace.events[row];
    auto pipe = static_cast<size_t>(event.pipe);
    lanes[event.core][pipe].push_back(row);
    programs[event.core].push_back(row);
    busy[event.core][pipe] += event.busy;
    busy[event.core][static_cast<size_t>(isa::Pipe::S)] += event.scalar;
  }
  for (size_t core = 0; core < programs.size(); ++core) {
    std::ranges::sort(programs[core], {}, [&](Row row) { return trace.events[row].sequence; });
    if (!programs[core].empty())
      usedCores.push_back(core);
  }
}

Row Timeline::previousInLane(Row row) const {
  std::span<const Row> rows = lane((*this)[row].core, (*this)[row].pipe);
  auto found = std::ranges::lower_bound(rows, row);
  return found == rows.begin() ? kNoRow : found[-1];
}

Row Timeline::previousInProgram(Row row) const {
  auto sequenceOf = [&](Row other) { return trace.events[other].sequence; };
  std::span<const Row> rows = program((*this)[row].core);
  auto found = std::ranges::lower_bound(rows, sequenceOf(row), {}, sequenceOf);
  return found == rows.begin() ? kNoRow : found[-1];
}

Row Timeline::findBySequence(size_t core, uint32_t sequence) const {
  auto sequenceOf = [&](Row row) { return trace.events[row].sequence; };
  auto found = std::ranges::lower_bound(programs[core], sequence, {}, sequenceOf);
  return found != programs[core].end() && sequenceOf(*found) == sequence ? *found : kNoRow;
}

Row Timeline::find(const FindingLocation &location) const {
  auto named = std::ranges::find(trace.cores, location.core, &TracedCore::name);
  if (named == trace.cores.end())
    return kNoRow;
  size_t core = named - trace.cores.begin();
  if (location.sequence >= 0)
    return findBySequence(core, location.sequence);
  Row likeliest = kNoRow;
  for (Row row : programs[core]) {
    const Event &event = trace.events[row];
    Line line = lineOf(event.location);
    bool matches = line.file >= 0 && line.number == location.line &&
                   trace.sources[line.file].path == location.file;
    if (matches && (likeliest == kNoRow || isUnfinished(row)))
      likeliest = row;
  }
  return likeliest;
}

Line Timeline::lineOf(int64_t location) const {
  return location < 0 ? Line{}
                      : Line{trace.locations[location].file, trace.locations[location].line};
}

SourceLine Timeline::sourceOf(Line line) const {
  if (line.file < 0)
    return {};
  const TracedSource &source = trace.sources[line.file];
  return {source.path, static_cast<int>(line.number), "",
          std::string(isa::lineOf(source.text, line.number))};
}

Json Timeline::describe(Line line, const Json &more) const {
  SourceLine source = sourceOf(line);
  Json json{{"file", source.file}, {"line", source.line}, {"text", source.text}};
  json.update(more);
  return json;
}

} // namespace tlasim::traces
