#include "trace/tape.h"

#include "sim/fault.h"
#include "support/error.h"

#include <unistd.h>

#include <algorithm>

namespace tlasim::sim {
namespace {

constexpr size_t kBytesInMemory = 1 << 20;
/// On disk, and in memory where the disk refuses. The rest of a longer tape is dropped.
constexpr size_t kMaxSpilledBytes = size_t{2} << 30, kMaxUnspilledBytes = size_t{256} << 20;

struct PlayedCall final : VectorCall {
  void run(const CoreMemory &) const override {}
};

} // namespace

void Tape::write(std::span<const std::byte> bytes) {
  if (spilled >= kMaxSpilledBytes || rest.size() >= kMaxUnspilledBytes)
    return;
  rest.insert(rest.end(), bytes.begin(), bytes.end());
  if (rest.size() >= kBytesInMemory && canSpill)
    spill();
}

// A launch must not fail for the sake of a trace that may never be asked for.
void Tape::spill() {
  if (!file)
    file.reset(std::tmpfile());
  canSpill = file && pwrite(fileno(file.get()), rest.data(), rest.size(),
                            static_cast<off_t>(spilled)) == std::ssize(rest);
  if (!canSpill)
    return;
  spilled += rest.size();
  rest.clear();
}

void Tape::read(size_t offset, std::vector<std::byte> &into) const {
  if (offset >= spilled) {
    into.assign(rest.begin() + static_cast<ptrdiff_t>(offset - spilled), rest.end());
    return;
  }
  into.resize(std::min(kBytesInMemory, spilled - offset));
  if (pread(fileno(file.get()), into.data(), into.size(), static_cast<off_t>(offset)) !=
      std::ssize(into))
    into.clear();
}

void TapeHead::fill(std::span<std::byte> bytes) {
  for (std::byte &byte : bytes) {
    if (used == piece.size()) {
      source->read(offset, piece);
      if (piece.empty())
        throw InputError("the record of this launch is too long to keep, or cannot be read back; "
                         "capture the launch to get its trace");
      offset += piece.size();
      used = 0;
    }
    byte = piece[used++];
  }
}

void TapeHead::putList(const auto &list) {
  put(list.size());
  for (const auto &element : list)
    put(element);
}

void TapeHead::takeList(auto &list) {
  list.resize(take<size_t>());
  fill(std::as_writable_bytes(std::span(list.data(), list.size())));
}

std::shared_ptr<const VectorCall>
TapeHead::call(const std::function<std::shared_ptr<const VectorCall>()> &readMemory) {
  if (plays())
    return playCall();
  try {
    std::shared_ptr<const VectorCall> call = readMemory();
    put(true);
    put(call->cycles);
    put(call->issued);
    put(call->executed);
    putList(call->collisions);
    putList(call->footprint);
    return call;
  } catch (const Fault &fault) {
    put(false);
    put(fault.kind);
    throw;
  }
}

std::shared_ptr<const VectorCall> TapeHead::playCall() {
  // The trace takes its findings from the first run.
  if (!take<bool>())
    throw Fault(take<traces::FindingKind>(), "");
  auto call = std::make_shared<PlayedCall>();
  call->cycles = take<int64_t>();
  call->issued = take<int64_t>();
  call->executed = take<int64_t>();
  takeList(call->collisions);
  takeList(call->footprint);
  return call;
}

} // namespace tlasim::sim
