#include "views/window.h"

#include "support/error.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace tlasim::traces {
namespace {

template <class Number> std::optional<Number> parseNumber(std::string_view text) {
  Number number{};
  const char *first = text.data(), *last = first + text.size();
  auto [end, error] = std::from_chars(first, last, number);
  return error == std::errc{} && end == last && number >= 0 ? std::optional(number) : std::nullopt;
}

/// The cores that one item of --cores names, such as "3", "0-3" or "aiv2-5".
std::vector<size_t> coresNamed(const Timeline &timeline, const std::string &item) {
  std::string lower;
  for (unsigned char c : item)
    if (c != ' ')
      lower += static_cast<char>(std::tolower(c));
  bool cube = lower.starts_with("aic"), vector = lower.starts_with("aiv");
  std::string_view range = std::string_view(lower).substr(cube || vector ? 3 : 0);
  size_t dash = range.find('-');
  auto first = parseNumber<int64_t>(range.substr(0, dash));
  auto last = dash == std::string::npos ? first : parseNumber<int64_t>(range.substr(dash + 1));
  if (!first || !last)
    throw InputError("--cores takes clusters and cores, such as 0-3,aic5,aiv12; got '{}'", item);

  std::vector<size_t> cores = timeline.usedCores;
  std::erase_if(cores, [&](size_t index) {
    const TracedCore &core = timeline.trace.cores[index];
    int64_t number = vector ? 2 * core.cluster + core.slot - 1 : core.cluster;
    return number < *first || number > *last || (core.slot == 0 ? vector : cube);
  });
  if (cores.empty())
    throw InputError("{}: --cores names '{}', which ran nothing", timeline.trace.label, item);
  return cores;
}

std::vector<size_t> parseCores(const Timeline &timeline, const std::string &list) {
  std::vector<size_t> cores;
  for (size_t at = 0; at <= list.size();) {
    size_t comma = std::min(list.find(',', at), list.size());
    std::ranges::copy(coresNamed(timeline, list.substr(at, comma - at)), std::back_inserter(cores));
    at = comma + 1;
  }
  std::ranges::sort(cores);
  cores.erase(std::unique(cores.begin(), cores.end()), cores.end());
  return cores;
}

std::pair<int64_t, int64_t> parseTime(const Timeline &timeline, std::string_view text) {
  const Trace &trace = timeline.trace;
  size_t colon = text.find(':');
  auto side = [](std::string_view part, double otherwise) {
    return part.empty() ? otherwise : parseNumber<double>(part);
  };
  auto from = side(text.substr(0, colon), 0), to = side(text.substr(colon + 1), HUGE_VAL);
  if (colon == std::string::npos || !from || !to || *from >= *to)
    throw InputError("--time takes FROM:TO in microseconds, such as 10:25.5; got '{}'", text);
  double length = timeline.microseconds(trace.cycles);
  if (*from > length)
    throw InputError("{}: --time starts at {} us, but the run ends at {:.3f} us", trace.label,
                     *from, length);
  auto cycleAt = [&](double time) {
    return std::llround(std::min<double>(time * trace.chip.clockMhz, trace.cycles));
  };
  return {cycleAt(*from), cycleAt(*to)};
}

} // namespace

Window::Window(const Timeline &timeline, const Selection &selection)
    : cores(selection.cores ? parseCores(timeline, *selection.cores) : timeline.usedCores),
      end(timeline.trace.cycles) {
  if (selection.time)
    std::tie(start, end) = parseTime(timeline, *selection.time);
}

int64_t Window::countEvents(const Timeline &timeline, size_t core) const {
  return std::ranges::count_if(timeline.program(core),
                               [&](Row row) { return shows(timeline[row]); });
}

int64_t Window::countEvents(const Timeline &timeline) const {
  int64_t count = 0;
  for (size_t core : cores)
    count += countEvents(timeline, core);
  return count;
}

std::string Window::shrink(const Timeline &timeline, int64_t maxEvents) {
  const std::vector<TracedCore> &all = timeline.trace.cores;
  const int64_t wanted = countEvents(timeline);
  if (wanted <= maxEvents)
    return "";
  int64_t count = wanted;
  while (count > maxEvents && all[cores.back()].cluster != all[cores.front()].cluster)
    for (int64_t last = all[cores.back()].cluster; all[cores.back()].cluster == last;
         cores.pop_back())
      count -= countEvents(timeline, cores.back());
  if (count > maxEvents) {
    // Events are not spread evenly, least of all after a cold start, so search for the end.
    int64_t fits = start, overflows = end;
    while (overflows - fits > 1 + (fits - start) / 256) {
      end = fits + (overflows - fits) / 2;
      (countEvents(timeline) <= maxEvents ? fits : overflows) = end;
    }
    end = fits;
  }
  std::string names = all[cores.front()].name;
  if (cores.size() > 1)
    names += " to " + all[cores.back()].name;
  return fmt::format("{}: {} events are more than a page holds ({}), so it shows {}, from {:.3f} "
                     "to {:.3f} us; choose another part with tla-view's --cores or --time",
                     timeline.trace.label, wanted, maxEvents, names, timeline.microseconds(start),
                     timeline.microseconds(end));
}

} // namespace tlasim::traces
