#pragma once

#include <cstdint>
#include <string_view>

/// What the compiler adds to a kernel for the 910B, and the checker has to understand.
namespace tlasim::isa {

/// The allocation in UB that stands in for vector registers.
constexpr std::string_view kVectorTemporaries = "vector temporaries";

/// The 64-bit words of a record in the pipe buffer, which tells the other core what to fetch.
/// A copy stores those from `Dst` on, in this order.
enum class RecordField : uint8_t {
  /// What to add to the receiver's counters of flags: zero, or one in the flag's counter.
  Flag,
  Dst,
  /// Zero for no copy. From the cube core: where each vector core finds its rows. From a vector
  /// core: rows to copy as they are, and rows to turn into fractals.
  FirstSrc,
  SecondSrc,
  Rows,
  Bytes,
  SrcStride,
  DstStride,
};
/// A record fills a line of the scalar cache, which is written back whole.
constexpr int64_t kRecordBytes = 64;

} // namespace tlasim::isa
