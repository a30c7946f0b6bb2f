#pragma once

#include "runtime/compare.h"

namespace tlasim::runtime {

/// Reads an array's elements as numbers.
class Elements {
public:
  /// Without a type they are doubles.
  Elements(std::span<const std::byte> data, std::optional<isa::DType> type);

  uint64_t bits(int64_t at) const;
  double real(int64_t at) const;
  long double exact(int64_t at) const;

  std::optional<isa::DType> type;

private:
  std::span<const std::byte> data;
  int64_t itemBytes;
  /// The value of each encoding of a narrow float.
  std::vector<double> decoded;
};

/// A tensor and what is expected of it, element by element. A place counts elements in C order.
class Pairing {
public:
  /// Throws InputError if the two differ in shape, or the array holds nothing comparable.
  Pairing(const LaunchArgument &tensor, const std::string &name, const Expectation &expectation);

  /// From the tensor's pointer.
  int64_t byteAt(int64_t place) const;
  /// The place of the element at this byte, or of one near it.
  int64_t placeOf(int64_t byte) const;
  Index indexAt(int64_t place) const;

private:
  traces::TensorStorage storage;
  const LaunchArgument &tensor;
  traces::Array array;

public:
  /// fp4 is compared by whole bytes.
  const isa::DType type;
  const int64_t count;
  const std::vector<int64_t> shape;
  const Elements got, expected;
};

/// Fills in the figures of `result`, and gives the places that do not agree.
std::vector<int64_t> findMismatches(const Pairing &pairing, const Tolerances &tolerances,
                                    TensorComparison &result);

Difference differenceAt(const Pairing &pairing, int64_t place);

/// Reads the one number of an array. Throws InputError, whose message starts with `what`.
double onlyNumberOf(const traces::Array &array, const std::string &what);

} // namespace tlasim::runtime
