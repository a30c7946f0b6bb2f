#include "support/file.h"
#include "views/chrome_trace.h"

#include <algorithm>
#include <cmath>

namespace tlasim::traces {
namespace {

/// A pipe's own track comes first, and then those of its data in flight.
constexpr int64_t kTracksPerPipe = 1000;

class PerfettoWriter {
public:
  PerfettoWriter(const Timeline &timeline, const Window &window, ChromeTrace &out)
      : timeline(timeline), trace(timeline.trace), window(window), out(out),
        stacks(quotedCallStacks(trace)) {}

  void write() {
    for (size_t core : window.cores) {
      out.add(R"("ph":"M","name":"process_name","pid":{},"args":{{"name":{}}})", core + 1,
              traces::quoted(trace.cores[core].name));
      out.add(R"("ph":"M","name":"process_sort_index","pid":{0},"args":{{"sort_index":{0}}})",
              core + 1);
    }
    for (const Lane &lane : layOut(timeline, window, findCriticalPath(timeline))) {
      nameTrack(lane, 0, nameOf(lane.pipe));
      std::vector<int64_t> flightEnds;
      for (const Slice &slice : lane.slices) {
        writeSlice(lane, slice);
        if (slice.tail > 0)
          writeFlight(lane, slice, flightEnds);
        writeArrow(lane, slice);
      }
    }
  }

private:
  /// In whole nanoseconds, which Perfetto counts in, so that neighbours still do not overlap.
  int64_t nanoseconds(int64_t cycle) const {
    return std::llround(1000 * timeline.microseconds(cycle));
  }
  static std::string stamp(int64_t ns) { return fmt::format("{}.{:03}", ns / 1000, ns % 1000); }

  static std::string track(size_t core, isa::Pipe pipe, int64_t number = 0) {
    int64_t place = std::ranges::find(kPipesInFlowOrder, pipe) - kPipesInFlowOrder.begin();
    int64_t lane = static_cast<int64_t>(core + 1) * isa::kPipeCount + place;
    return fmt::format(R"("pid":{},"tid":{})", core + 1, lane * kTracksPerPipe + number);
  }

  std::string stretch(int64_t from, int64_t cycles) const {
    return fmt::format(R"("ph":"X","ts":{},"dur":{})", stamp(nanoseconds(from)),
                       stamp(nanoseconds(from + cycles) - nanoseconds(from)));
  }

  void nameTrack(const Lane &lane, int64_t number, std::string_view name) {
    out.add(R"("ph":"M","name":"thread_name",{},"args":{{"name":"{}"}})",
            track(lane.core, lane.pipe, number), name);
  }

  void writeSlice(const Lane &lane, const Slice &slice) {
    const Event &event = timeline[slice.row];
    out.add(R"({},{},"name":{},"cat":"{}","args":{{"code":{},"detail":{},"block":{},)"
            R"("cycles":{},"critical":{}}})",
            stretch(slice.start, slice.busy), track(lane.core, lane.pipe),
            traces::quoted(operationOf(timeline, slice)), nameOf(roleOf(timeline, slice)),
            stacks[locationOf(timeline, slice) + 1],
            traces::quoted(slice.of == Slice::Of::scalar ? "" : detailOf(trace, event)),
            event.block, slice.busy, slice.critical);
  }

  /// These overlap, so each takes the first track that is free.
  void writeFlight(const Lane &lane, const Slice &slice, std::vector<int64_t> &ends) {
    int64_t start = slice.start + slice.busy;
    auto free = std::ranges::find_if(ends, [&](int64_t end) { return end <= start; });
    int64_t number = free - ends.begin() + 1;
    if (number == kTracksPerPipe)
      return;
    if (free == ends.end()) {
      ends.emplace_back();
      nameTrack(lane, number, fmt::format("{} in flight {}", nameOf(lane.pipe), number));
    }
    ends[number - 1] = start + slice.tail;
    out.add(R"({},{},"name":{},"cat":"latency")", stretch(start, slice.tail),
            track(lane.core, lane.pipe, number), traces::quoted(operationOf(timeline, slice)));
  }

  /// An arrow must go forwards, so it ends on a mark at the end of the wait.
  void writeArrow(const Lane &lane, const Slice &slice) {
    const Event &wait = timeline[slice.row];
    if (slice.of != Slice::Of::instruction || timeline.roleOf(wait) != Role::wait ||
        wait.stall == 0 || wait.waitedFor == kNoRow)
      return;
    const Event &signal = timeline[wait.waitedFor];
    if (timeline.roleOf(signal) != Role::signal || !window.shows(signal) ||
        !std::ranges::binary_search(window.cores, signal.core))
      return;
    std::string here = track(lane.core, lane.pipe);
    out.add(R"({},{},"name":"passed","cat":"signal")", stretch(wait.start, 0), here);
    out.add(R"("ph":"s","name":"flag","cat":"flow","id":{},"ts":{},{})", slice.row,
            stamp(nanoseconds(signal.end)), track(signal.core, signal.pipe));
    out.add(R"("ph":"f","bp":"e","name":"flag","cat":"flow","id":{},"ts":{},{})", slice.row,
            stamp(nanoseconds(wait.start)), here);
  }

  const Timeline &timeline;
  const Trace &trace;
  const Window &window;
  ChromeTrace &out;
  std::vector<std::string> stacks;
};

} // namespace

void writePerfetto(const std::filesystem::path &file, const Trace &trace,
                   const Selection &selection) {
  Timeline timeline(trace);
  Window window(timeline, selection);
  replaceFile(file, [&](const std::filesystem::path &temporary) {
    ChromeTrace out(temporary, file.string(),
                    fmt::format(R"("displayTimeUnit":"ns","otherData":{{"kernel":{},"chip":{}}},)",
                                traces::quoted(trace.kernel), traces::quoted(trace.chip.name)));
    PerfettoWriter(timeline, window, out).write();
    out.close();
  });
}

} // namespace tlasim::traces
