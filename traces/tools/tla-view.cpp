#include "support/command.h"
#include "support/enum.h"
#include "support/file.h"
#include "traces/view.h"

#include <iostream>

using namespace tlasim;

namespace {

namespace fs = std::filesystem;
namespace po = boost::program_options;

TLASIM_ENUM(Format, html, perfetto, msprof)

std::optional<std::string> flag(const po::variables_map &given, const char *name) {
  return given.contains(name) ? std::optional(given[name].as<std::string>()) : std::nullopt;
}

Format checkFlags(const std::vector<std::string> &inputs, const po::variables_map &given) {
  std::optional<std::string> output = flag(given, "output");
  for (const char *name : {"format", "cores", "time"})
    if (given.contains(name) && !output)
      throw InputError("--{} needs -o FILE; the analysis always covers the whole run", name);
  std::string name = flag(given, "format").value_or("html");
  std::optional<Format> format = parseEnum<Format>(name);
  if (!format)
    throw InputError("--format must be one of {}; got '{}'", enumInfo(Format{}).choices(), name);
  if (format != Format::html && inputs.size() > 1)
    throw InputError("--format {} takes one trace; only a page compares two", name);
  if (output == "")
    throw InputError("-o needs a name");
  std::error_code ignored;
  for (const std::string &input : inputs)
    if (output && fs::equivalent(*output, input, ignored))
      throw InputError("{}: -o would overwrite this input", input);
  return *format;
}

void write(const fs::path &output, Format format, std::span<const traces::Trace> runs,
           std::span<const traces::Watched> watched, const traces::Selection &selection) {
  if (format == Format::perfetto)
    return traces::writePerfetto(output, runs[0], selection);
  if (format == Format::msprof)
    return traces::writeMsprof(output, runs[0], selection);
  traces::Page page = traces::makePage(runs, selection, traces::kMaxPageEvents, watched);
  writeFile(output, page.html);
  for (const std::string &note : page.notes)
    std::cerr << "tla-view: note: " << note << '\n';
}

/// The shortest name that tells a file from its namesake.
std::string firstDifferentPart(const fs::path &path, const fs::path &other) {
  fs::path own = fs::absolute(path).lexically_normal();
  auto part = std::ranges::mismatch(own, fs::absolute(other).lexically_normal()).in1;
  return part == own.end() ? own.filename().string() : part->string();
}

ExitStatus view(const std::string &input, const po::variables_map &given) {
  std::vector<std::string> inputs{input};
  if (std::optional<std::string> other = flag(given, "other"))
    inputs.push_back(*other);
  Format format = checkFlags(inputs, given);
  std::vector<traces::Trace> runs;
  runs.reserve(inputs.size());
  std::vector<traces::Watched> watched;
  for (const std::string &path : inputs) {
    runs.push_back(traces::readTrace(path));
    watched.push_back(traces::readWatched(path));
  }
  // As with the folders of --capture.
  if (runs.size() == 2 && runs[0].label == runs[1].label)
    for (size_t i = 0; i < runs.size(); ++i)
      runs[i].label = firstDifferentPart(inputs[i], inputs[1 - i]);

  std::optional<std::string> output = flag(given, "output");
  if (output)
    write(*output, format, runs, watched, {flag(given, "cores"), flag(given, "time")});
  if (given.contains("json"))
    std::cout << traces::formatJsonAnalysis(runs);
  else if (!output)
    std::cout << traces::formatAnalysis(runs) << (watched.back().empty() ? "" : "\n")
              << traces::formatWatched(watched.back());
  return ExitStatus::Fine;
}

} // namespace

int main(int argc, char **argv) {
  return guardedMain("tla-view", [&] {
    CommandLine command{"tla-view", "trace.h5 [other.h5] [options]",
                        "Says what bounds a traced kernel, or what changed from the first trace to "
                        "the second.\nWith -o it writes the pipeline timeline instead."};
    command.secondInput = "other";
    auto text = [](const char *name) { return po::value<std::string>()->value_name(name); };
    auto add = command.options.add_options();
    add("output,o", text("FILE"), "write a page that works offline, or an export");
    add("format", text("F"), "html (the default), perfetto, or msprof, which is a folder");
    add("cores", text("LIST"), "draw only these clusters and cores, such as 0-3,aic5,aiv12");
    add("time", text("FROM:TO"), "draw only this stretch, in microseconds");
    add("json", "report the analysis as JSON");
    return command.run(argc, argv, view);
  });
}
