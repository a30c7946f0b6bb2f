#pragma once

#include "check/finding_log.h"
#include "index/wrap_follower.h"
#include "vector/call_context.h"

#include <map>

namespace tlasim::sim {

/// Reports Int32 arithmetic that wraps and reaches an address. Until some that may reach one has
/// wrapped, nothing is followed.
class WrapLog final : public CallListener {
public:
  WrapLog(const isa::Kernel &kernel, FindingLog &findings) : kernel(kernel), findings(findings) {}

  std::shared_ptr<Follower> newFollower() { return std::make_shared<WrapFollower>(*this, Wraps()); }

  /// For an operation of a core whose interpreter has a follower.
  void dispatch(const Operation &operation, const Interpreter &interpreter);
  /// Names the vector function that is about to be planned or run.
  void enter(const Operation &operation);

  void reportInside(const Wrap &wrap, isa::LocationId use, const Interpreter &function);
  /// For one that the compiler has folded.
  void report(const isa::Remark &remark, const Occasion &occasion);

  void starts(Interpreter &interpreter) override;
  void starts(Interpreter &interpreter, StepBuilder &builder, const Machine &machine) override;
  bool insists() const override { return !arguments.empty(); }

private:
  traces::Finding *open(isa::LocationId cause, isa::LocationId use);
  void describe(traces::Finding &finding, const std::string &wrap, isa::LocationId cause,
                const Happening &use, const std::string &place = {}) const;

  const isa::Kernel &kernel;
  FindingLog &findings;
  /// By core and sequence: calls that are on their way, with wrapped arguments.
  std::map<std::pair<int, int64_t>, Wraps> pending;
  /// Of the call at hand; empty if none has wrapped.
  Wraps arguments;
  Occasion call;
};

} // namespace tlasim::sim
