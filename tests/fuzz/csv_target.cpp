// The profiler's tables, which are then set beside a simulated run.

#include "launches.h"
#include "runtime/report.h"
#include "runtime/times.h"
#include "target.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

namespace tlasim::fuzz {
namespace {

void runCsv(std::string_view input) {
  static const isa::Kernel &kernel =
      *std::ranges::find(storedKernels(), "epilogue", &isa::Kernel::name);
  static const runtime::Inputs inputs = smallInputs(kernel).value();
  static const runtime::Result simulated =
      runtime::makeSimulator(inputs.chip, {})->run(kernel, inputs.launch);
  std::string path = scratchFile("profile.csv", input);
  int64_t blocks = inputs.launch.blockCount;
  runtime::Profile profile = runtime::readProfile({&path, 1}, kernel, blocks);
  std::vector<runtime::TimeRow> rows = runtime::compareTimes(kernel, blocks, simulated, profile);
  for (const runtime::TimeRow &row : rows)
    require(row.measuredUs >= 0 && std::isfinite(row.measuredUs) &&
                std::isfinite(row.error().value_or(0)),
            "a measured time and its error are numbers");
  runtime::formatTimes(rows);
  runtime::formatJson(runtime::toJson(rows));
}

std::string mutateCsv(std::string input, Mutation &mutation) {
  return mutation.oneIn(2) ? mutation.text(std::move(input)) : mutation.bytes(std::move(input));
}

std::vector<std::string> csvSeeds() {
  std::vector<std::string> seeds = storedSeeds(".csv");
  std::string littleEndian = "\xFF\xFE", bigEndian = "\xFE\xFF";
  for (char c : seeds.front()) {
    littleEndian += {c, '\0'};
    bigEndian += {'\0', c};
  }
  seeds.insert(seeds.end(), {littleEndian, bigEndian});
  return seeds;
}

std::vector<std::string> csvWords() {
  return {"Op Name", "Block Dim", "Task Duration", "aic_mac_time", "aic_fixpipe_time",
          "(ns)",    "(ms)",      "(s)",           "(\u00B5s)",    "(\xB5s)",
          "Total",   "N/A",       "=\"",           "\"\"",         "\r\n",
          "\uFEFF",  "\u00A0",    "\u202F",        "1,234.5",      "1.234,5",
          "1'234",   "e-3",       "PK\3\4",        "\t",           "|"};
}

} // namespace

const Target kCsvTarget{"csv", runCsv, mutateCsv, csvSeeds, csvWords};

} // namespace tlasim::fuzz
