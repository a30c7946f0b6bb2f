#pragma once

#include "target910b/ub_program.h"

/// Masks in scalar registers. A width is the bytes of a lane. Constants stay constants.
namespace tlasim::compiler::a2 {

constexpr int64_t lanesOfWidth(int64_t width) { return isa::kVectorBytes / width; }

/// The first `count` lanes, or as many as there are.
Words firstLanes(const Index &count, int64_t width);
inline Words everyLane(int64_t width) { return firstLanes(lanesOfWidth(width), width); }
Words patternLanes(isa::MaskPattern pattern, int64_t width);
/// Lanes 0, `period`, 2 * `period` and so on, each moved up by `first`.
Words periodicLanes(int64_t period, int64_t first, int64_t width);
Words combine(Opcode opcode, const Words &a, const Words &b);
bool enablesAll(const Words &words, int64_t width);

/// As the 950 reads a mask at another width: a wider lane takes the bit of its byte `byte`, and
/// of narrower lanes only the first gets a bit.
Words resample(Words words, int64_t from, int64_t to, int64_t byte = 0);
/// For lanes of half the width, both of which get the bit.
Words bothHalves(const Words &words, int64_t width);

/// 1 or 0.
Index bitOf(Rewriter &out, const Words &words, const Index &lane);

} // namespace tlasim::compiler::a2
