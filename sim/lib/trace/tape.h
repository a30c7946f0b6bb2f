#pragma once

#include "sim/vector_unit.h"

#include <cstdio>

namespace tlasim::sim {

/// All that a run learned from data and that can change its timing: what scalar loads gave, and the
/// outcome of vector functions that data steers. With it the run repeats without any tensor.
/// It is empty for most kernels. What does not fit in memory goes to a file without a name.
class Tape {
public:
  void write(std::span<const std::byte> bytes);
  /// Gives the bytes from `offset` on, as many as are at hand. Any thread may read.
  void read(size_t offset, std::vector<std::byte> &into) const;

private:
  struct Closer {
    void operator()(std::FILE *file) const { std::fclose(file); }
  };

  void spill();

  std::unique_ptr<std::FILE, Closer> file;
  size_t spilled = 0;
  bool canSpill = true;
  std::vector<std::byte> rest;
};

/// Stands between a run and its data. By default it only passes on.
class TapeHead {
public:
  TapeHead() = default;
  static TapeHead recording(Tape &tape) { return {&tape, nullptr}; }
  static TapeHead playing(const Tape &tape) { return {nullptr, &tape}; }

  /// If so, memory must not be touched.
  bool plays() const { return source != nullptr; }

  // Each gives what `readMemory` does, or what it did.
  template <class Read> int64_t load(const Read &readMemory) {
    if (plays())
      return take<int64_t>();
    int64_t value = readMemory();
    put(value);
    return value;
  }
  std::shared_ptr<const VectorCall>
  call(const std::function<std::shared_ptr<const VectorCall>()> &readMemory);

private:
  TapeHead(Tape *target, const Tape *source) : target(target), source(source) {}

  template <class Plain> void put(const Plain &value) {
    static_assert(std::is_trivially_copyable_v<Plain>);
    if (target != nullptr)
      target->write(std::as_bytes(std::span(&value, 1)));
  }
  template <class Plain> Plain take() {
    Plain value{};
    fill(std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }
  void putList(const auto &list);
  void takeList(auto &list);
  void fill(std::span<std::byte> bytes);
  std::shared_ptr<const VectorCall> playCall();

  Tape *target = nullptr;
  const Tape *source = nullptr;
  /// The bytes of the source that end at `offset`, of which `used` have been taken.
  std::vector<std::byte> piece;
  size_t offset = 0, used = 0;
};

} // namespace tlasim::sim
