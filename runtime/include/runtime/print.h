#pragma once

#include "isa/kernel.h"
#include "sim/simulate.h"

#include <optional>
#include <string>
#include <vector>

/// What kernels print, in the formats of the vendor's runtime, which users' scripts parse.
namespace tlasim::runtime {

/// The vendor writes scalar prints to descriptor 1, and tensor prints to Python's sys.stdout.
TLASIM_ENUM(PrintKind, scalar, tensor)

struct PrintedLine {
  PrintKind kind{};
  std::string text;
};

struct TensorPrint {
  isa::DType type{};
  std::vector<int64_t> shape;
  std::vector<std::string> values;
  /// The block is shown only with the call.
  std::optional<int64_t> call;
  int64_t block = 0;
  std::optional<std::string> position;
  std::optional<int64_t> subBlock;
};

/// A float among a tensor's values, as Python's `str` gives it.
std::string formatTensorFloat(double value);

std::string formatTensorPrint(const TensorPrint &print);

std::vector<PrintedLine> formatPrints(const isa::Kernel &kernel, int64_t blockCount,
                                      const std::vector<sim::PrintRecord> &records);

} // namespace tlasim::runtime
