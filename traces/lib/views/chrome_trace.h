#pragma once

#include "views/slices.h"

#include <fmt/core.h>

#include <fstream>

namespace tlasim::traces {

/// Writes a file in Chrome's trace event format, record by record.
class ChromeTrace {
public:
  /// `header` is the members before `traceEvents`, each with its comma.
  ChromeTrace(const std::filesystem::path &path, std::string shownAs, std::string_view header);

  /// The members of one record.
  template <class... Args> void add(fmt::format_string<Args...> format, Args &&...args) {
    write(fmt::format(format, std::forward<Args>(args)...));
  }
  /// Throws InputError if anything could not be written.
  void close();

private:
  void write(std::string_view members);

  std::ofstream stream;
  std::string shownAs;
  const char *separator = "\n";
};

/// A JSON string.
std::string quoted(std::string_view text);
/// By location, from -1: `path:line` of it and its callers, one on each line, as a JSON string.
std::vector<std::string> quotedCallStacks(const Trace &trace);
/// Its subject, buffers and bytes, in words.
std::string detailOf(const Trace &trace, const Event &event);

} // namespace tlasim::traces
