#include "runtime/kept_l2.h"

#include <algorithm>
#include <utility>

namespace tlasim::runtime {

using traces::CachedRun;

namespace {

/// So far below zero that no run reaches a tensor.
constexpr int64_t kNowhere = -(int64_t{1} << 62);

int64_t addressOf(const LaunchArgument &argument) {
  return reinterpret_cast<intptr_t>(argument.data.data());
}

/// Splits the runs from elsewhere at the bounds of these bytes, and hands `claim` the pieces
/// inside.
template <class Claim>
void claimBytes(std::vector<CachedRun> &runs, int64_t address, int64_t bytes, Claim claim) {
  for (size_t i = 0, count = runs.size(); i < count; ++i) {
    CachedRun whole = runs[i];
    int64_t wholeEnd = whole.offset + whole.bytes;
    int64_t begin = std::max(whole.offset, address), end = std::min(wholeEnd, address + bytes);
    if (whole.argument != CachedRun::kElsewhere || begin >= end)
      continue;
    auto piece = [&](int64_t from, int64_t to) {
      return CachedRun{whole.argument, from, to - from, whole.recency, whole.isDirty};
    };
    claim(runs[i] = piece(begin, end));
    if (whole.offset < begin)
      runs.push_back(piece(whole.offset, begin));
    if (end < wholeEnd)
      runs.push_back(piece(end, wholeEnd));
  }
}

} // namespace

std::vector<CachedRun> KeptL2::contentsFor(const Launch &launch) const {
  std::vector<CachedRun> contents = runs;
  for (int64_t i = 0; i < std::ssize(launch.arguments); ++i) {
    int64_t address = addressOf(launch.arguments[i]);
    claimBytes(contents, address, std::ssize(launch.arguments[i].data), [&](CachedRun &run) {
      run.argument = i;
      run.offset -= address;
    });
  }
  return contents;
}

void KeptL2::keep(const Launch &launch, std::vector<CachedRun> contents) {
  runs = std::move(contents);
  for (CachedRun &run : runs) {
    int64_t argument = std::exchange(run.argument, CachedRun::kElsewhere);
    if (argument >= std::ssize(launch.arguments)) // a pipe buffer, which goes with its launch
      run.offset = kNowhere;
    else if (argument != CachedRun::kElsewhere)
      run.offset += addressOf(launch.arguments[argument]);
  }
}

void KeptL2::forget(int64_t address, int64_t bytes) {
  claimBytes(runs, address, bytes, [](CachedRun &run) { run.offset = kNowhere; });
}

} // namespace tlasim::runtime
