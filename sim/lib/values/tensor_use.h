#pragma once

#include "chip/operation.h"
#include "sim/simulate.h"

#include <boost/dynamic_bitset.hpp>

#include <vector>

namespace tlasim::sim {

/// Which bytes of its tensors a launch writes, and whether it reads them back.
class TensorUse {
public:
  TensorUse(const isa::Kernel &kernel, const Launch &launch);

  void add(const Operation &operation, const Footprint &footprint);

  /// The tensors that the launch may write, but for those that it only reads, and for workspaces.
  /// A workspace is a tensor of which the kernel reads back at least half of what it leaves there.
  std::vector<int64_t> outputs() const;

  bool isAllWritten(int64_t argument) const { return groupOf(argument).written.all(); }
  bool isWritten(int64_t argument, int64_t byte) const {
    return groupOf(argument).written[tensors[argument].offset + byte];
  }
  /// The latest run of each line that writes it, the latest of all first.
  const std::vector<Happening> &writersOf(int64_t argument) const {
    return tensors[argument].writers;
  }

private:
  static constexpr int kUnchanged = -1;

  /// Tensors that overlap; a bit for each byte.
  struct Group {
    boost::dynamic_bitset<> written, unread;
  };
  struct Tensor {
    int group = kUnchanged;
    int64_t offset = 0;
    bool mayBeWritten = false, isRead = false;
    std::vector<Happening> writers;
  };

  const Group &groupOf(int64_t argument) const { return groups[tensors[argument].group]; }

  std::vector<Group> groups;
  std::vector<Tensor> tensors;
};

} // namespace tlasim::sim
