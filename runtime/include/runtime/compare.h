#pragma once

#include "runtime/device.h"
#include "traces/array.h"

#include <nlohmann/json_fwd.hpp>

#include <map>

/// A launch's tensors against other values: a board's, a file's or the user's own.
/// docs/hardware.md has the rules.
namespace tlasim::runtime {

/// An element agrees if it is within `ulp`, or within `atol + rtol * |expected|`.
struct Tolerance {
  double rtol = 0, atol = 0;
  int64_t ulp = 0;
};

TLASIM_ENUM(Bound, rtol, atol, ulp)

/// The user's bounds, over the defaults of each type.
class Tolerances {
public:
  /// `text` is VALUE for all floats, or TYPE=VALUE. Throws InputError.
  void set(Bound bound, std::string_view text);
  /// `scale` is the size of the smaller expected values, from which the default `atol` follows.
  Tolerance of(isa::DType type, double scale) const;

private:
  std::optional<double> given(Bound bound, isa::DType type) const;

  std::map<std::pair<Bound, std::optional<isa::DType>>, double> values;
};

struct Expectation {
  size_t argument = 0;
  traces::Array array;
  /// Where it comes from, for errors.
  std::string source;
};

/// Expects the values of another run's tensor.
Expectation expectationFrom(size_t argument, const LaunchArgument &tensor, std::string source,
                            traces::TensorStorage &storage);

/// Whether it is a tensor of the caller's that the kernel may write.
bool isOutput(const isa::Argument &argument);

/// A position in an array.
using Index = std::vector<int64_t>;

struct Difference {
  Index index;
  /// Wide enough for every integer and float.
  long double got = 0, expected = 0;
  /// Only between finite floats.
  std::optional<int64_t> ulp;
  std::optional<traces::FindingLocation> writer;
};

/// The mismatches that one write left. Without a writer, those that nothing wrote, or if the
/// writes are not known, those of one square of a fixed grid.
struct TileMismatches {
  Index first, last;
  int64_t mismatches = 0;
  /// That the write covered.
  int64_t elements = 0;
  std::optional<traces::FindingLocation> writer;
};

struct LineMismatches {
  traces::FindingLocation line;
  int64_t mismatches = 0, tiles = 0;
  std::vector<std::string> cores;
};

/// Consecutive rows, columns or lanes that each hold a mismatch.
struct Stretch {
  int64_t first = 0, last = 0, mismatches = 0;
};

struct Spread {
  /// How many rows, columns or lanes there are, and how many hold a mismatch.
  int64_t extent = 0, affected = 0;
  /// The first ones.
  std::vector<Stretch> stretches;
};

/// Mismatches counted over a coarse grid of the rows and columns.
struct MismatchMap {
  int64_t cellRows = 1, cellColumns = 1;
  std::vector<std::vector<int64_t>> cells;
};

/// The upper ends of the histogram's bins. Two more hold the rest, and NaN and infinities.
constexpr std::array<int64_t, 7> kUlpBins{0, 1, 2, 4, 16, 256, 65536};

struct TensorComparison {
  std::string name;
  isa::DType type{};
  std::vector<int64_t> shape;
  Tolerance tolerance;
  int64_t elements = 0, mismatches = 0;
  /// All zero for integers.
  std::array<int64_t, kUlpBins.size() + 2> histogram{};
  /// Of those between finite values, even if it is within the tolerance.
  std::optional<Difference> largest;

  // The rest is empty without mismatches. Lists hold the first or the worst few.
  std::vector<Difference> first;
  bool knowsWriters = false;
  int64_t neverWritten = 0, tileCount = 0;
  std::vector<TileMismatches> tiles;
  std::vector<LineMismatches> lines;
  Spread rows, columns, lanes;
  MismatchMap map;
};

struct Comparison {
  std::vector<TensorComparison> tensors;

  int64_t mismatches() const;
};

/// Compares the tensors as they are now. With a recording it also finds what wrote each mismatch.
/// Throws InputError for an array that does not suit its tensor.
Comparison compare(const isa::Kernel &kernel, const Launch &launch,
                   std::span<const Expectation> expectations, const Tolerances &tolerances,
                   const sim::Recording *recording, const std::function<bool()> &interrupted = {});

/// `ours` and `theirs` name the two sides, such as "simulated" and "expected".
std::string formatComparison(const Comparison &comparison, std::string_view ours,
                             std::string_view theirs);
nlohmann::ordered_json toJson(const Comparison &comparison);
/// An SVG picture of where the mismatches lie.
std::string drawComparison(const Comparison &comparison);

/// What a file holds for a launch.
struct RecordedOutputs {
  std::vector<Expectation> expectations;
  std::string device;
  std::optional<double> timeUs;
  std::vector<std::string> notes;
};

/// Reads an HDF5, .npz or .npy file, before the launch has run. Throws InputError.
RecordedOutputs readRecordedOutputs(const std::string &path, const isa::Kernel &kernel,
                                    const Launch &launch, traces::TensorStorage &storage);

} // namespace tlasim::runtime
