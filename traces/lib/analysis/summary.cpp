// The few sentences that open the analysis.

#include "analysis/analysis.h"
#include "analysis/overlap.h"

#include <fmt/core.h>

#include <algorithm>

namespace tlasim::traces {
namespace {

/// Shares of the kernel's time from which a loss is called its bound, or is mentioned at all.
constexpr double kBindingShare = 0.2;
constexpr double kNotableShare = 0.1;
constexpr double kLeastShare = 0.005;
/// A pipe with less of the critical path does not bound the kernel alone.
constexpr double kSoleShare = 0.5;
/// The share of a peak rate from which a kernel counts as running at it.
constexpr double kNearPeak = 0.85;

std::string_view titleOf(std::string_view pipe) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> kTitles{
      {{"S", "the scalar unit (S)"},
       {"MTE1", "copies from L1 to L0 (MTE1)"},
       {"MTE2", "loads from global memory (MTE2)"},
       {"MTE3", "stores from UB (MTE3)"},
       {"M", "the cube (M)"},
       {"V", "the vector unit (V)"},
       {"FIX", "copies out of L0C (FIX)"},
       {"sync", "the time that flags take to arrive"}}};
  for (auto [name, title] : kTitles)
    if (name == pipe)
      return title;
  return "the launch";
}

std::string quote(const Json &line) {
  constexpr size_t kMaxBytes = 72;
  std::string text = line["text"];
  if (text.size() > kMaxBytes) {
    size_t end = kMaxBytes;
    while (end > 0 && (text[end] & 0xC0) == 0x80) // inside a UTF-8 character
      --end;
    text = text.substr(0, end) + "...";
  }
  return text.empty() ? placeOf(line) : fmt::format("{} `{}`", placeOf(line), text);
}

class Summary {
public:
  Summary(const Timeline &timeline, std::span<const PathSegment> path, const Json &sections)
      : timeline(timeline), trace(timeline.trace), path(path), sections(sections),
        bound(timeline.describe({}, {{"cause", "launch"}, {"share", 1.0}})) {}

  Json write() && {
    if (trace.finished) {
      say("{} takes {:.3f} us ({} cycles) on {}, with {} block{}.", trace.kernel,
          timeline.microseconds(trace.cycles), trace.cycles, trace.chip.name, trace.blockCount,
          trace.blockCount == 1 ? "" : "s");
      nameBound();
      noteLatency();
      noteRoofline();
      noteBalance();
      noteVectorFunction();
    } else {
      nameFault();
    }
    if (size_t count = trace.findings.size(); count > (trace.finished ? 0 : 1))
      say("The run has {} finding{}.", count, count == 1 ? "" : "s");
    return {{"summary", sentences}, {"bound", bound}};
  }

private:
  template <class... Args> void say(fmt::format_string<Args...> format, Args &&...args) {
    sentences.push_back(fmt::format(format, std::forward<Args>(args)...));
  }

  void setBound(const Json &line, std::string_view cause, double share) {
    bound = {{"file", line["file"]},
             {"line", line["line"]},
             {"text", line["text"]},
             {"cause", cause},
             {"share", share}};
  }

  /// Of the ways in which a line of the critical path was reached.
  int64_t costliestLocation(const Json &line) const {
    std::vector<int64_t> cycles(trace.locations.size() + 1);
    std::string pipe = line["pipe"];
    for (const PathSegment &segment : path)
      if (pipeOf(timeline, segment) == pipe)
        cycles[locationOf(timeline, segment) + 1] += segment.cycles;
    int64_t best = -1;
    for (int64_t at = 0; at < std::ssize(trace.locations); ++at)
      if (line["line"] == trace.locations[at].line &&
          line["file"] == trace.sources[trace.locations[at].file].path &&
          (best < 0 || cycles[at + 1] > cycles[best + 1]))
        best = at;
    return best;
  }

  /// A line of a helper says little without it.
  std::string callerOf(int64_t location) const {
    if (location < 0 || trace.locations[location].caller < 0)
      return "";
    Line caller = timeline.lineOf(trace.locations[location].caller);
    return " (called from " + placeOf(timeline.describe(caller, Json::object())) + ")";
  }

  void nameFault() {
    auto found = std::ranges::find(trace.findings, FindingKind::deadlock, &Finding::kind);
    bool hangs = found != trace.findings.end();
    Finding fault = hangs ? *found : trace.findings.empty() ? Finding{} : trace.findings.back();
    FindingLocation at = fault.locations.empty() ? FindingLocation{} : fault.locations.front();
    setBound({{"file", at.file}, {"line", at.line}, {"text", at.text}},
             hangs ? "deadlock" : "fault", 1);
    say("{} {} after {:.3f} us, at {}: {}.", trace.kernel,
        hangs ? "ends in a deadlock" : "stops at a fault", timeline.microseconds(trace.cycles),
        quote(bound), fault.message);
    if (!fault.fix.empty())
      say("Fix: {}.", fault.fix);
  }

  void nameBound() {
    const Json &pipes = sections["critical_path"]["by_pipe"];
    if (pipes.empty())
      return;
    std::string pipe = pipes[0]["pipe"];
    double share = pipes[0]["share"];
    const Json &lines = sections["critical_path"]["by_line"];
    const Json &line =
        *std::find_if(lines.begin(), lines.end(), [&](const Json &l) { return l["pipe"] == pipe; });
    setBound(line, pipe, share);

    std::optional<LostOverlap> lost = findLostOverlap(timeline, path);
    bool takesTurns = lost && lost->share >= kBindingShare;
    if (takesTurns)
      noteLostOverlap(*lost, true);
    const char *opening = takesTurns ? "Its largest cost is" : "It is bound by";
    if (pipe == "launch")
      say("{} the launch: {} of the time passes before the last block starts.", opening,
          percent(share));
    else
      say("{} {}: {} of the critical path, with {} at {}.", opening, titleOf(pipe), percent(share),
          percent(line["share"]), quote(line) + callerOf(costliestLocation(line)));
    if (!takesTurns && share < kSoleShare)
      noteOtherPipes(pipes);
    if (lost && !takesTurns && lost->share >= kNotableShare)
      noteLostOverlap(*lost, false);
  }

  void noteOtherPipes(const Json &pipes) {
    std::string others;
    for (size_t i = 1; i < pipes.size() && pipes[i]["share"] >= kNotableShare; ++i)
      others += fmt::format("{}{} {}", i > 1 ? ", " : "", pipes[i]["pipe"].get<std::string>(),
                            percent(pipes[i]["share"]));
    if (!others.empty())
      say("No part bounds it alone, since they wait for each other; the path also has {}.", others);
  }

  void noteLostOverlap(const LostOverlap &lost, bool binds) {
    const Event &culprit = timeline[lost.culprit];
    Json line = timeline.describe(timeline.lineOf(culprit.location), Json::object());
    if (binds)
      setBound(line, lost.isBarrier ? "no_overlap" : "no_double_buffer", lost.share);
    const char *opening = binds ? "It is bound by" : "It also has";
    std::string place = quote(line) + callerOf(culprit.location);
    if (lost.isBarrier)
      return say("{} a barrier on all pipes, at {}, which makes them take turns. Flags and double "
                 "buffers in its place could save up to {} of the time.",
                 opening, place, percent(lost.share));
    const Buffer &buffer = trace.buffers[culprit.dst];
    say("{} a missing double buffer: at {}, {} cannot refill {} until {} is done. A second buffer "
        "could save up to {} of the time.",
        opening, place, nameOf(culprit.pipe),
        buffer.name.empty() ? buffer.memory : "'" + buffer.name + "'",
        nameOf(timeline[lost.awaited].pipe), percent(lost.share));
  }

  void noteLatency() {
    int64_t cycles = 0;
    for (const PathSegment &segment : path)
      cycles += segment.part == PathSegment::Part::latency ? segment.cycles : 0;
    if (double share = timeline.shareOf(cycles); share >= kBindingShare)
      say("For {} of the time it only waits for data that is on its way; larger copies, or more "
          "of them in flight, would hide that.",
          percent(share));
  }

  void noteRoofline() {
    const Json &limit = sections["roofline"]["limits"][0];
    double share = limit["share"];
    if (share < kLeastShare)
      return;
    std::string resource = limit["resource"];
    std::string peak = resource == "cube"     ? "the cubes' peak rate"
                       : resource == "vector" ? "the vector units' time"
                                              : resource + " bandwidth";
    say("It uses {} of {}, {}.", percent(share), peak,
        share >= kNearPeak ? "so little is left to gain without doing less work"
                           : "the nearest limit of the chip");
  }

  void noteBalance() {
    const Json &kinds = sections["balance"];
    if (kinds.empty())
      return;
    const Json &cores = kinds[0];
    std::string kind = cores["core"];
    int64_t used = cores["cores_used"], all = cores["cores_on_chip"];
    if (used < all * (1 - kNotableShare))
      say("It runs on only {} of the chip's {} {} cores.", used, all, kind);
    if (double imbalance = cores["imbalance"]; imbalance >= kNotableShare)
      say("The work is uneven: the average {} core has {} less than the busiest.", kind,
          percent(imbalance));
  }

  void noteVectorFunction() {
    if (bound["cause"] != "V" || sections["vector_functions"].empty())
      return;
    const Json &function = sections["vector_functions"][0];
    if (int64_t spills = function["spills"]; spills > 0)
      say("The vector function at {} runs out of registers, and has {} spills and reloads.",
          placeOf(function), spills);
    double lost = function["conflict_cycles"], cycles = function["cycles"];
    if (lost > 0 && lost >= kNotableShare * cycles) {
      std::vector<std::string> buffers = function["conflicts"][0]["buffers"];
      say("The vector function at {} has UB bank conflicts, most of all between '{}' and '{}'.",
          placeOf(function), buffers[0], buffers[1]);
    }
  }

  const Timeline &timeline;
  const Trace &trace;
  std::span<const PathSegment> path;
  const Json &sections;
  Json bound;
  std::vector<std::string> sentences;
};

} // namespace

Json summarize(const Timeline &timeline, std::span<const PathSegment> path, const Json &sections) {
  return Summary(timeline, path, sections).write();
}

} // namespace tlasim::traces
