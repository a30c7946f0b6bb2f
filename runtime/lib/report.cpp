#include "runtime/report.h"

#include "traces/finding_json.h"

#include <nlohmann/json.hpp>

namespace tlasim::runtime {

using Json = nlohmann::ordered_json;

std::string formatReport(const isa::Kernel &kernel, const Launch &launch, const Result &result) {
  if (result.valuesOnly)
    return kernel.name + ": values only, neither timed nor checked\n";
  std::string text =
      fmt::format("{} on {}, {} block{}\ntime    {:.3f} us\n", kernel.name, result.chip,
                  launch.blockCount, launch.blockCount == 1 ? "" : "s", result.timeUs);
  if (!result.pipes.empty() || result.cycles > 0) // a board tells only the time
    text += fmt::format("cycles  {}\n", result.cycles);
  if (int64_t bytes = result.l2HitBytes + result.l2MissBytes; bytes > 0)
    text += fmt::format("L2      {}, {:.1f}% of {} bytes hit\n", nameOf(launch.l2),
                        100.0 * result.l2HitBytes / bytes, bytes);
  if (!result.pipes.empty())
    text += "\ncores        pipe     busy  busiest core\n";
  for (const PipeActivity &activity : result.pipes)
    text += fmt::format("{:<12} {:<5} {:>6.1f}% {:>12.1f}%\n",
                        fmt::format("{} {}", activity.cores, nameOf(activity.core)),
                        nameOf(activity.pipe), 100 * activity.meanShare, 100 * activity.maxShare);
  return text;
}

Json toJson(const PipeActivity &activity) {
  return {{"core", nameOf(activity.core)},    {"pipe", nameOf(activity.pipe)},
          {"cores", activity.cores},          {"busy_cycles", activity.busyCycles},
          {"mean_share", activity.meanShare}, {"max_share", activity.maxShare}};
}

std::string formatJsonReport(const isa::Kernel &kernel, const Launch &launch, const Result &result,
                             const std::vector<std::string> &notes,
                             const traces::Watched *watched) {
  Json pipes = Json::array(), findings = Json::array(), prints = Json::array();
  for (const PipeActivity &activity : result.pipes)
    pipes.push_back(toJson(activity));
  for (const traces::Finding &finding : result.findings)
    findings.push_back(traces::toJson(finding));
  for (const PrintedLine &line : result.printed)
    prints.push_back(line.text);
  Json report{{"kernel", kernel.name},
              {"chip", result.chip},
              {"block_num", launch.blockCount},
              {"values_only", result.valuesOnly},
              {"time_us", result.valuesOnly ? Json() : Json(result.timeUs)},
              {"cycles", result.valuesOnly ? Json() : Json(result.cycles)},
              {"l2", nameOf(launch.l2)},
              {"l2_hit_bytes", result.l2HitBytes},
              {"l2_miss_bytes", result.l2MissBytes},
              {"pipes", pipes},
              {"findings", findings},
              {"prints", prints},
              {"notes", notes}};
  if (watched != nullptr)
    report["watched"] = traces::toJson(*watched);
  return formatJson(report);
}

std::string formatJson(const Json &json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace tlasim::runtime
