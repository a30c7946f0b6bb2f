#include "views/msprof.h"

#include "support/error.h"
#include "support/file.h"
#include "views/chrome_trace.h"

#include <unistd.h>

#include <algorithm>

namespace tlasim::traces {
namespace msprof {

const PipeNames &namesOf(isa::Pipe pipe) {
  static constexpr std::array<PipeNames, isa::kPipeCount> kNames{
      {{"SCALAR", "startup", 0},
       {"MTE1", "thread_state_running", 2},
       {"MTE2", "thread_state_iowait", 5},
       {"MTE3", "rail_response", 7},
       {"CUBE", "background_memory_dump", 3},
       {"VECTOR", "cq_build_failed", 6},
       {"FIXP", "thread_state_unknown", 4}}};
  return kNames[static_cast<size_t>(pipe)];
}

std::string coreName(const TracedCore &core) {
  return core.slot == 0 ? fmt::format("core{}.cubecore0", core.cluster)
                        : fmt::format("core{}.veccore{}", core.cluster, core.slot - 1);
}

std::string instructionName(std::string_view mnemonic) {
  if (mnemonic == "cross_set" || mnemonic == "cross_wait")
    return mnemonic == "cross_set" ? "SET_INTRA_BLOCK" : "WAIT_INTRA_BLOCK";
  std::string name(mnemonic);
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
  return name;
}

std::string addressOf(const Event &event) {
  auto line = static_cast<uint64_t>(event.location) + 1;
  return fmt::format("0x{:x}", line << 12 | static_cast<uint64_t>(event.pipe) << 9 |
                                   uint64_t{event.operation} % 512);
}

} // namespace msprof

namespace {

namespace fs = std::filesystem;
using namespace msprof;

/// Writes one trace.json, for the cores of a window.
class TimelineWriter {
public:
  TimelineWriter(const Timeline &timeline, const Window &window, const fs::path &file,
                 const fs::path &shownAs)
      : timeline(timeline), trace(timeline.trace), window(window), stacks(quotedCallStacks(trace)),
        // Insight looks for profilingType before the first bracket.
        out(file, shownAs.string(),
            R"("profilingType":"op","schemaVersion":2,"displayTimeUnit":"ns",)") {}

  void write() && {
    for (size_t core : window.cores)
      out.add(R"("ph":"M","name":"process_sort_index","pid":"{}","args":{{"sort_index":{}}})",
              coreName(trace.cores[core]),
              3 * trace.cores[core].cluster + trace.cores[core].slot + 1);
    for (const Lane &lane : layOut(timeline, window)) {
      out.add(R"("ph":"M","name":"thread_sort_index",{},"args":{{"sort_index":{}}})",
              track(lane.core, lane.pipe), namesOf(lane.pipe).order);
      for (const Slice &slice : lane.slices)
        writeSlice(lane, slice);
    }
    out.close();
  }

private:
  std::string track(size_t core, isa::Pipe pipe) const {
    return fmt::format(R"("pid":"{}","tid":"{}")", coreName(trace.cores[core]), namesOf(pipe).lane);
  }

  void writeSlice(const Lane &lane, const Slice &slice) {
    const Event &event = timeline[slice.row];
    bool isOwn = slice.of == Slice::Of::instruction;
    Role role = roleOf(timeline, slice);
    std::string common = fmt::format(R"("name":{},{})",
                                     traces::quoted(instructionName(operationOf(timeline, slice))),
                                     track(lane.core, lane.pipe));
    std::string args = fmt::format(R"("args":{{"pc_addr":"{}","code":{},"detail":{}}})",
                                   addressOf(event), stacks[locationOf(timeline, slice) + 1],
                                   traces::quoted(isOwn ? detailOf(trace, event) : ""));
    if (role == Role::work || !isOwn || operationOf(timeline, slice) == "pipe_barrier")
      return out.add(R"("ph":"X",{},"cname":"{}","ts":{},"dur":{},{})", common,
                     role == Role::work ? namesOf(lane.pipe).colour : "yellow",
                     timeline.microseconds(slice.start),
                     timeline.microseconds(slice.busy + slice.tail), args);

    bool isSet = role == Role::signal;
    int64_t end = slice.start + (isSet ? 1 : slice.busy);
    for (auto [phase, cycle] : {std::pair('B', slice.start), std::pair('E', end)})
      out.add(R"("ph":"{}",{},"cname":"{}","id":{},"ts":{},{})", phase, common,
              isSet ? "black" : "yellow", slice.row, timeline.microseconds(cycle), args);
    if (!isSet && event.waitedFor != kNoRow)
      writeArrow(slice.row);
  }

  void writeArrow(Row row) {
    const Event &wait = timeline[row], &set = timeline[wait.waitedFor];
    if (!window.shows(set) || !std::ranges::binary_search(window.cores, set.core))
      return;
    std::string common = fmt::format(R"("name":"flow","cat":"{}To{}","id":{})",
                                     namesOf(set.pipe).lane, namesOf(wait.pipe).lane, row);
    out.add(R"("ph":"s",{},{},"ts":{})", common, track(set.core, set.pipe),
            timeline.microseconds(set.end + 1));
    out.add(R"("ph":"t",{},{},"ts":{})", common, track(wait.core, wait.pipe),
            timeline.microseconds(wait.start));
  }

  const Timeline &timeline;
  const Trace &trace;
  const Window &window;
  std::vector<std::string> stacks;
  ChromeTrace out;
};

void fillFolder(const fs::path &folder, const fs::path &shownAs, const Timeline &timeline,
                const Window &window) {
  fs::create_directory(folder / "simulator");
  writeFile(folder / "OpBasicInfo.csv", basicInfoTable(timeline));
  writeFile(folder / "PipeUtilization.csv", pipeTable(timeline, window));
  TimelineWriter(timeline, window, folder / "simulator/trace.json", shownAs).write();
  for (size_t core : window.cores) {
    std::string name = coreName(timeline.trace.cores[core]);
    fs::path own = folder / "simulator" / name;
    fs::create_directory(own);
    Window alone = window;
    alone.cores = {core};
    TimelineWriter(timeline, alone, own / "trace.json", shownAs).write();
    writeFile(own / (name + "_instr_exe.csv"), instructionTable(timeline, window, core));
    writeFile(own / (name + "_code_exe.csv"), codeTable(timeline, window, core));
  }
}

/// Fills a folder beside `target` and then renames it, so that it is whole or absent.
void createFolder(const fs::path &target, const std::function<void(const fs::path &)> &fill) {
  fs::path temporary;
  for (int attempt = 0; temporary.empty() || !fs::create_directory(temporary); ++attempt)
    temporary = target.parent_path() / fmt::format(".tlasim-{}-{}.dir", getpid(), attempt);
  try {
    fill(temporary);
    fs::rename(temporary, target);
  } catch (...) {
    std::error_code ignored;
    fs::remove_all(temporary, ignored);
    throw;
  }
}

} // namespace

void writeMsprof(const fs::path &folder, const Trace &trace, const Selection &selection) {
  Timeline timeline(trace);
  Window window(timeline, selection);
  try {
    fs::path target = fs::weakly_canonical(fs::absolute(folder));
    if (!target.has_filename())
      target = target.parent_path();
    if (fs::exists(target) && !(fs::is_directory(target) && fs::is_empty(target)))
      throw InputError("{}: already exists; --format msprof needs a new or empty folder",
                       folder.string());
    createFolder(target, [&](const fs::path &temporary) {
      fillFolder(temporary, folder, timeline, window);
    });
  } catch (const fs::filesystem_error &error) {
    throw InputError("{}: cannot write: {}", folder.string(), error.code().message());
  }
}

} // namespace tlasim::traces
