#include "isa/probe.h"

#include "isa/print_format.h"
#include "support/error.h"

#include <algorithm>
#include <charconv>
#include <concepts>
#include <filesystem>
#include <iomanip>
#include <limits>
#include <sstream>
#include <tuple>

namespace tlasim::isa {
namespace {

constexpr std::string_view kProbePrefix = "\033probe ";

std::optional<int64_t> wholeNumber(std::string_view text) {
  int64_t number = 0;
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  bool isWhole = error == std::errc{} && end == text.data() + text.size() && number >= 0;
  return isWhole ? std::optional(number) : std::nullopt;
}

std::optional<WatchedLine::Filter> parseFilter(std::string_view text) {
  size_t equals = text.find('=');
  if (equals == 0 || equals == std::string_view::npos)
    return std::nullopt;
  std::string_view range = text.substr(equals + 1);
  size_t dash = range.find('-');
  std::optional<int64_t> least = wholeNumber(range.substr(0, dash));
  std::optional<int64_t> most =
      dash == std::string_view::npos ? least : wholeNumber(range.substr(dash + 1));
  if (!least || !most || *least > *most)
    return std::nullopt;
  return WatchedLine::Filter{std::string(text.substr(0, equals)), *least, *most};
}

bool endsInParts(std::string_view path, std::string_view parts) {
  return path.ends_with(parts) &&
         (path.size() == parts.size() || path[path.size() - parts.size() - 1] == '/');
}

void visitProbe(auto &probe, auto visit) {
  std::apply([&](auto &...field) { (visit(field), ...); },
             std::tie(probe.watch, probe.name, probe.file, probe.line, probe.kind, probe.type,
                      probe.lanes, probe.memory, probe.shownMemory, probe.tag, probe.rank,
                      probe.reach, probe.target, probe.pipe, probe.followsWaits));
}

/// A kernel's own `print` may have any text, so one that looks like a probe's proves nothing.
bool isPossible(const Probe &probe) {
  if (probe.pipe == Pipe::ALL || probe.rank > static_cast<int64_t>(kMaxRank) ||
      (!isLinear(probe.tag) && probe.rank != 2))
    return false;
  if (probe.kind == ProbeKind::tile)
    return probe.rank >= (probe.reach == ProbeReach::own ? 1 : 2);
  return probe.reach == ProbeReach::own && probe.lanes <= lanesOf(DType::f4e2m1) &&
         (probe.kind != ProbeKind::mask || probe.type == DType::i1);
}

} // namespace

WatchedLine WatchedLine::parse(std::string_view text) {
  WatchedLine watched;
  std::string_view rest = text;
  for (size_t colon = 0; (colon = rest.rfind(':')) != std::string_view::npos && colon > 0;) {
    std::string_view last = rest.substr(colon + 1);
    rest = rest.substr(0, colon);
    if (std::optional<Filter> filter = parseFilter(last)) {
      watched.filters.push_back(*filter);
      continue;
    }
    int64_t line = wholeNumber(last).value_or(0);
    if (line < 1 || line > std::numeric_limits<int>::max())
      break;
    watched.file = rest;
    watched.line = static_cast<int>(line);
    return watched;
  }
  throw InputError("cannot watch '{}': expected a file and a line from 1, such as fa.py:708 or "
                   "fa.py:708:block=3:iteration=4-7",
                   text);
}

bool WatchedLine::isIn(std::string_view path) const {
  namespace fs = std::filesystem;
  std::string wanted = fs::path(file).lexically_normal(), own = fs::path(path).lexically_normal();
  std::error_code ignored;
  return endsInParts(own, wanted) || fs::equivalent(wanted, own, ignored);
}

int64_t Probe::operandCount() const {
  if (kind == ProbeKind::tile)
    return std::ssize(loops) + 2 + strideCount() + 2 * rank;
  return std::ssize(loops) + (kind == ProbeKind::scalar ? 1 : 0);
}

std::string Probe::text() const {
  std::ostringstream fields;
  fields.imbue(std::locale::classic());
  visitProbe(*this, [&]<class T>(const T &field) {
    if constexpr (std::same_as<T, std::string>)
      fields << std::quoted(field) << ' ';
    else
      fields << static_cast<int64_t>(field) << ' ';
  });
  for (const std::string &loop : loops)
    fields << std::quoted(loop) << ' ';
  std::string format(kProbePrefix);
  for (char c : fields.str())
    format.append(c == '{' || c == '}' ? 2 : 1, c);
  for (int64_t i = 0; i < operandCount(); ++i)
    format += "{i64}";
  return format;
}

std::optional<Probe> Probe::parse(std::string_view text) {
  if (!text.starts_with(kProbePrefix))
    return std::nullopt;
  PrintFormat format;
  try {
    format = parsePrintFormat(text.substr(kProbePrefix.size()));
  } catch (const InputError &) {
    return std::nullopt;
  }
  std::istringstream fields(format.literals.front());
  fields.imbue(std::locale::classic());
  Probe probe;
  bool isValid = true;
  visitProbe(probe, [&]<class T>(T &field) {
    if constexpr (std::same_as<T, std::string>) {
      fields >> std::quoted(field);
    } else {
      int64_t number = -1;
      fields >> number;
      if constexpr (NamedEnum<T>)
        isValid = isValid && number < std::ssize(enumInfo(field).values);
      isValid = isValid && number >= 0;
      field = static_cast<T>(number);
    }
  });
  isValid = isValid && !fields.fail() && isPossible(probe);
  for (std::string loop; fields >> std::quoted(loop);)
    probe.loops.push_back(loop);
  if (!isValid || std::ssize(format.types) != probe.operandCount())
    return std::nullopt;
  return probe;
}

} // namespace tlasim::isa
