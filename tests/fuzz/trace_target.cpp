// The contents of trace.h5, which go on to the analysis, the page and the exports.

#include "launches.h"
#include "outline.h"
#include "target.h"
#include "traces/view.h"
#include "watching.h"

#include <nlohmann/json.hpp>

namespace tlasim::fuzz {
namespace {

void requireJson(const std::string &text) {
  require(nlohmann::json::accept(text), "an export is JSON");
}

void runTrace(std::string_view input) {
  static const traces::Trace sample = traces::readTrace(TLASIM_TESTS_DIR "/samples/trace-v1.h5");
  Random choices = choicesFor(input);
  std::filesystem::path file = scratchPath("trace.h5"), output = scratchPath("export");
  writeOutlined(file, input);
  std::vector runs{traces::readTrace(file)};
  std::vector watched{traces::readWatched(file)};
  reportWatched(watched[0]);
  traces::Selection selection;
  if (choices.oneIn(4))
    selection.cores = choices.oneOf({"0", "0-1", "aic0", "aiv0-3,1"});
  if (choices.oneIn(4))
    selection.time = choices.oneOf({"0:1", "1:", ":4", "3.5:1e9"});
  int64_t view = choices.below(8);
  if (view == 0) {
    traces::writePerfetto(output, runs[0], selection);
    return requireJson(contentOf(output));
  }
  if (view == 1) {
    traces::writeMsprof(output, runs[0], selection);
    return requireJson(contentOf(output / "simulator/trace.json"));
  }
  if (choices.oneIn(6))
    runs.insert(runs.begin() + choices.below(2), sample);
  if (view == 2)
    requireJson(traces::formatJsonAnalysis(runs));
  else if (view <= 4)
    traces::makePage(runs, selection, choices.oneOf({1, 10, 1000}), watched);
  else
    traces::formatAnalysis(runs);
}

std::string mutateTrace(std::string input, Mutation &mutation) {
  // Columns must all have one length, which changes to single lines would never keep.
  constexpr std::string_view kColumn = "contiguous /events ";
  if (!mutation.oneIn(24))
    return mutation.text(std::move(input));
  std::string rows = std::to_string(mutation.oneOf<int64_t>({0, 1, mutation.below(100), 2100}));
  for (size_t at = 0; (at = input.find(kColumn, at)) != std::string::npos; at += kColumn.size())
    if (size_t end = input.find(" : ", at); end != std::string::npos && end > at + kColumn.size()) {
      size_t start = input.rfind(' ', end - 1) + 1;
      input.replace(start, end - start, rows);
    }
  return input;
}

std::vector<std::string> traceSeeds() {
  std::vector<std::string> seeds{outlineOf(TLASIM_TESTS_DIR "/samples/trace-v1.h5"),
                                 outlineOf(TLASIM_TESTS_DIR "/samples/trace-with-watched-v1.h5")};
  sim::Options options = smallOptions();
  options.trace = scratchPath("seed.h5");
  for (const isa::Kernel &kernel : storedKernels()) {
    runKernel(kernel, smallInputs(kernel).value(), options);
    seeds.push_back(outlineOf(options.trace));
  }
  Random random(1);
  for (const isa::Kernel &kernel : std::span(storedKernels()).first(3)) {
    watchKernel(withProbes(kernel, random), smallInputs(kernel).value(), options, random);
    seeds.push_back(outlineOf(options.trace));
  }
  return seeds;
}

std::vector<std::string> traceWords() {
  std::vector<std::string> words = outlineWords();
  words.insert(words.end(), {"true", "false", "null", "\\u0000", "\\ud800", "\\n", "</script>"});
  addSpellings<traces::FindingKind, traces::Severity, isa::Memory, isa::DType>(words);
  return words;
}

} // namespace

const Target kTraceTarget{"trace", runTrace, mutateTrace, traceSeeds, traceWords};

} // namespace tlasim::fuzz
