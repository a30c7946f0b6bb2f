#pragma once

#include "target910b/values.h"

#include <map>

namespace tlasim::compiler::a2 {

/// The flags that one program leaves unused, for the compiler's own synchronisation.
class FlagPool {
public:
  explicit FlagPool(ascend::FunctionOp program);

  /// An id of this pair, unless that would leave fewer than `spare`.
  std::optional<int64_t> take(Pipe from, Pipe to, const llvm::Twine &name, int spare = 0);

  /// Holds later work of `to` until the earlier work of `from` has finished. It may stand anywhere
  /// and repeat: a second flag answers the first, so that neither is ever set twice.
  void order(Rewriter &out, Pipe from, Pipe to);

  /// Primes and drains the flags that `order` took.
  void finish();

  /// Puts `out` before the barrier that ends the program.
  void moveToEnd(Rewriter &out);

private:
  using Pair = std::pair<Pipe, Pipe>;
  struct Channel {
    std::optional<int64_t> signal, answer;
  };

  int freeIds(Pipe from, Pipe to);

  ascend::FunctionOp program;
  /// A bit for each id.
  std::map<Pair, uint32_t> used;
  std::map<Pair, Channel> channels;
};

} // namespace tlasim::compiler::a2
