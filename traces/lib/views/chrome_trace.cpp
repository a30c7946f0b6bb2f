#include "views/chrome_trace.h"

#include "support/error.h"

#include <nlohmann/json.hpp>

#include <cerrno>
#include <cstring>

namespace tlasim::traces {

ChromeTrace::ChromeTrace(const std::filesystem::path &path, std::string shownAs,
                         std::string_view header)
    : stream(path, std::ios::binary), shownAs(std::move(shownAs)) {
  stream << '{' << header << R"("traceEvents":[)";
}

void ChromeTrace::write(std::string_view members) {
  stream << std::exchange(separator, ",\n") << '{' << members << '}';
}

void ChromeTrace::close() {
  stream << "\n]}\n";
  stream.close();
  if (!stream)
    throw InputError("{}: cannot write: {}", shownAs, std::strerror(errno));
}

std::string quoted(std::string_view text) { return dump(text); }

std::vector<std::string> quotedCallStacks(const Trace &trace) {
  std::vector<std::string> stacks{""};
  for (const TracedLocation &location : trace.locations)
    stacks.push_back(fmt::format("{}:{}{}{}", trace.sources[location.file].path, location.line,
                                 location.caller < 0 ? "" : "\n", stacks[location.caller + 1]));
  for (std::string &stack : stacks)
    stack = traces::quoted(stack);
  return stacks;
}

std::string detailOf(const Trace &trace, const Event &event) {
  std::string detail = trace.subjects[event.subject];
  auto add = [&](const std::string &part) { detail += (detail.empty() ? "" : ", ") + part; };
  for (auto [word, index] : {std::pair("from", event.src), std::pair("to", event.dst)})
    if (const Buffer &buffer = trace.buffers[index]; index != 0)
      add(fmt::format("{} {}{}{}", word, buffer.memory, buffer.name.empty() ? "" : " ",
                      buffer.name));
  if (event.bytes > 0)
    add(fmt::format("{} bytes", event.bytes));
  return detail;
}

} // namespace tlasim::traces
