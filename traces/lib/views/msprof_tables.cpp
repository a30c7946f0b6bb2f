#include "views/chrome_trace.h"
#include "views/msprof.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace tlasim::traces::msprof {
namespace {

using isa::Pipe;

/// A cell that a spreadsheet takes for neither a formula nor several cells.
std::string textCell(std::string_view text) {
  size_t first = text.find_first_not_of(' ');
  bool looksLikeFormula = first != std::string::npos &&
                          std::string_view("=+-@\t\r\n").find(text[first]) != std::string::npos;
  std::string cell = looksLikeFormula ? "\"'" : "\"";
  for (char c : text)
    cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

struct Tally {
  int64_t calls = 0, cycles = 0;
  const Event *first = nullptr;

  void add(const Event &event) {
    ++calls;
    cycles += event.end - event.ready();
    first = first == nullptr ? &event : first;
  }
  std::string cells(const Timeline &timeline) const {
    return fmt::format("{},{},{:.6f}", calls, cycles, timeline.microseconds(cycles));
  }
};

struct PipeColumn {
  std::string_view name;
  Pipe pipe;
};

constexpr std::array kPipeColumns{
    PipeColumn{"aiv_vec", Pipe::V},       PipeColumn{"aic_cube", Pipe::M},
    PipeColumn{"aic_scalar", Pipe::S},    PipeColumn{"aiv_scalar", Pipe::S},
    PipeColumn{"aic_fixpipe", Pipe::FIX}, PipeColumn{"aic_mte1", Pipe::MTE1},
    PipeColumn{"aic_mte2", Pipe::MTE2},   PipeColumn{"aiv_mte2", Pipe::MTE2},
    PipeColumn{"aic_mte3", Pipe::MTE3},   PipeColumn{"aiv_mte3", Pipe::MTE3}};

std::string pipeRow(const Timeline &timeline, const TracedCore &core, bool isMixed,
                    std::span<const Row> block) {
  std::array<int64_t, isa::kPipeCount> busy{};
  const Event &first = timeline[block.front()];
  int64_t end = 0;
  for (Row row : block) {
    busy[static_cast<size_t>(timeline[row].pipe)] += timeline[row].busy;
    busy[static_cast<size_t>(Pipe::S)] += timeline[row].scalar;
    end = std::max(end, timeline[row].end);
  }
  int64_t total = end - (first.issue - first.scalar);
  bool isCube = core.slot == 0;
  std::string time = fmt::format("{:.6f},{}", timeline.microseconds(total), total);
  std::string text =
      isCube ? fmt::format("{},cube0,{},NA,NA", first.block, time)
             : fmt::format("{},vector{},NA,NA,{}", first.block, isMixed ? core.slot - 1 : 0, time);
  for (auto [name, pipe] : kPipeColumns) {
    int64_t cycles = busy[static_cast<size_t>(pipe)];
    text += name.starts_with("aic") != isCube
                ? ",NA,NA"
                : fmt::format(",{:.6f},{:.6f}", timeline.microseconds(cycles),
                              static_cast<double>(cycles) / std::max<int64_t>(total, 1));
  }
  return text + ",NA,NA\n";
}

bool uses(const Timeline &timeline, isa::FunctionKind kind) {
  return std::ranges::any_of(
      timeline.usedCores, [&](size_t core) { return timeline.trace.cores[core].kind() == kind; });
}

} // namespace

std::string instructionTable(const Timeline &timeline, const Window &window, size_t core) {
  std::map<std::tuple<int32_t, uint16_t, Pipe>, Tally> tallies;
  for (Row row : timeline.program(core))
    if (const Event &event = timeline[row]; window.shows(event))
      tallies[{event.location, event.operation, event.pipe}].add(event);
  std::string text = "instr,addr,pipe,call_count,cycles,running_time(us),detail\n";
  for (const auto &[key, tally] : tallies) {
    const Event &event = *tally.first;
    text += fmt::format("{},{},{},{},{}\n", textCell(instructionName(timeline.operationOf(event))),
                        addressOf(event), namesOf(event.pipe).lane, tally.cells(timeline),
                        textCell(detailOf(timeline.trace, event)));
  }
  return text;
}

std::string codeTable(const Timeline &timeline, const Window &window, size_t core) {
  std::map<Line, Tally> tallies;
  for (Row row : timeline.program(core))
    if (const Event &event = timeline[row]; window.shows(event)) {
      tallies[timeline.lineOf(event.location)].add(event);
      tallies[timeline.lineOf(event.scalarLocation)].cycles += event.scalar;
    }
  std::string text = "code,call_count,cycles,running_time(us)\n";
  for (const auto &[line, tally] : tallies)
    if (line.file >= 0)
      text += fmt::format(
          "{},{}\n",
          textCell(fmt::format("{}:{}", timeline.trace.sources[line.file].path, line.number)),
          tally.cells(timeline));
  return text;
}

std::string basicInfoTable(const Timeline &timeline) {
  const Trace &trace = timeline.trace;
  bool cube = uses(timeline, isa::FunctionKind::cube);
  bool isMixed = cube && uses(timeline, isa::FunctionKind::vector);
  std::string_view type = isMixed ? "mix" : cube ? "cube" : "vector";
  return fmt::format("Op Name,Op Type,Task Duration(us),Block Dim,Mix Block Dim,Device ID,PID,"
                     "Current Freq,Rated Freq\n{0},{1},{2:.6f},{3},{4},0,NA,{5:g},{5:g}\n",
                     textCell(trace.kernel), type, timeline.microseconds(trace.cycles),
                     trace.blockCount, isMixed ? std::to_string(2 * trace.blockCount) : "NA",
                     trace.chip.clockMhz);
}

std::string pipeTable(const Timeline &timeline, const Window &window) {
  std::string text =
      "block_id,sub_block_id,aic_time(us),aic_total_cycles,aiv_time(us),aiv_total_cycles";
  for (const PipeColumn &column : kPipeColumns)
    text += fmt::format(",{0}_time(us),{0}_ratio", column.name);
  text += ",aic_icache_miss_rate,aiv_icache_miss_rate\n";

  bool isMixed = uses(timeline, isa::FunctionKind::cube);
  std::multimap<uint16_t, std::string> rows;
  for (size_t core : window.cores)
    for (std::span<const Row> rest = timeline.program(core); !rest.empty();) {
      uint16_t block = timeline[rest.front()].block;
      auto end = std::ranges::find_if(rest, [&](Row row) { return timeline[row].block != block; });
      rows.emplace(block,
                   pipeRow(timeline, timeline.trace.cores[core], isMixed, {rest.begin(), end}));
      rest = {end, rest.end()};
    }
  for (const auto &[block, row] : rows)
    text += row;
  return text;
}

} // namespace tlasim::traces::msprof
