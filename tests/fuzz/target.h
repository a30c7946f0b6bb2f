#pragma once

#include "mutation.h"
#include "support/error.h"

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tlasim::fuzz {

/// One kind of input, and all that the product does with it.
struct Target {
  std::string_view name;
  /// May throw Error, the product's refusal. Anything else that leaves it is a fault.
  void (*run)(std::string_view input);
  std::string (*mutate)(std::string input, Mutation &mutation);
  std::vector<std::string> (*seeds)();
  /// What its inputs may spell, beyond the words of the seeds.
  std::vector<std::string> (*words)();
};

extern const Target kKernelTarget, kAssemblyTarget, kNpyTarget, kChipTarget, kCsvTarget,
    kCaseTarget, kTraceTarget;

/// Ends the process as a fault unless the product has kept this promise.
void require(bool holds, std::string_view promise);

/// Whether the product took the input. Any failure but its refusal goes on to the caller.
template <class F> bool accepts(F work) {
  try {
    work();
    return true;
  } catch (const Error &refusal) {
    require(*refusal.what() != '\0', "a refusal names its cause");
    return false;
  }
}

/// For a step that has no right to refuse.
template <class F> auto mustAccept(std::string_view promise, F work) {
  try {
    return work();
  } catch (const Error &refusal) {
    require(false, fmt::format("{}, but: {}", promise, refusal.what()));
    throw;
  }
}

/// Chooses among the things to do with an input, always the same for the same input.
inline Random choicesFor(std::string_view input) {
  return Random(std::hash<std::string_view>()(input));
}

/// A path in this process's temporary folder, at which there is nothing yet.
std::filesystem::path scratchPath(std::string_view name);
std::filesystem::path scratchFile(std::string_view name, std::string_view content);
std::string contentOf(const std::filesystem::path &path);

/// The files of tests/fuzz/seeds with this extension, by name.
std::vector<std::string> storedSeeds(std::string_view extension);

/// For data work.
int simulatorThreads();
/// Whether a timed run has spent more on this input than it is worth.
bool isOutOfPatience();

} // namespace tlasim::fuzz
