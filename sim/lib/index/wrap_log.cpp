#include "index/wrap_log.h"

#include "check/wording.h"
#include "chip/occasion.h"
#include "index/address_flow.h"
#include "index/lane_wraps.h"
#include "isa/wrap.h"

#include <algorithm>

namespace tlasim::sim {

traces::Finding *WrapLog::open(isa::LocationId cause, isa::LocationId use) {
  return findings.report({traces::FindingKind::index_wrap, traces::Severity::warning, cause, use});
}

void WrapLog::describe(traces::Finding &finding, const std::string &wrap, isa::LocationId cause,
                       const Happening &use, const std::string &place) const {
  finding.message = wrap + ", and the result reaches an address";
  finding.fix = "compute the index in Int64, with .to(tla.Int64) on the operands; or leave the "
                "product to a tile view, whose arithmetic has 64 bits";
  finding.locations = {findings.locate(cause, "wraps here"),
                       findings.locate(use.location, "uses it" + place, use.occasion)};
}

void WrapLog::dispatch(const Operation &operation, const Interpreter &interpreter) {
  const auto *follower = dynamic_cast<const WrapFollower *>(interpreter.follower.get());
  const isa::Instruction *instruction = instructionOf(operation, interpreter);
  if (follower == nullptr || instruction == nullptr)
    return;
  if (const std::optional<Wrap> &wrap = follower->used)
    if (traces::Finding *finding = open(wrap->location, operation.location))
      describe(*finding, isa::describeWrap(wrap->opcode, wrap->inputs.data()), wrap->location,
               {operation.location, operation.occasion});
  if (instruction->opcode != isa::Opcode::CallSimd && instruction->opcode != isa::Opcode::CallSimt)
    return;
  Wraps passed;
  for (const isa::Operand &operand : std::span(instruction->operands).last(operation.rest.size()))
    passed.push_back(follower->of(operand));
  if (std::ranges::any_of(passed, &std::optional<Wrap>::has_value))
    pending[{operation.occasion.core.number(), operation.sequence}] = std::move(passed);
}

void WrapLog::enter(const Operation &operation) {
  call = operation.occasion;
  arguments.clear();
  if (auto found = pending.extract({call.core.number(), operation.sequence}))
    arguments = std::move(found.mapped());
}

void WrapLog::reportInside(const Wrap &wrap, isa::LocationId use, const Interpreter &function) {
  if (traces::Finding *finding = open(wrap.location, use))
    describe(*finding, isa::describeWrap(wrap.opcode, wrap.inputs.data()), wrap.location,
             {use, call}, placeInFunction(kernel, function));
}

void WrapLog::report(const isa::Remark &remark, const Occasion &occasion) {
  if (traces::Finding *finding = open(remark.cause, remark.use))
    describe(*finding, remark.text, remark.cause, {remark.use, occasion});
}

void WrapLog::starts(Interpreter &interpreter) {
  interpreter.wraps = this;
  if (!arguments.empty())
    interpreter.follower = std::make_shared<WrapFollower>(*this, arguments);
}

void WrapLog::starts(Interpreter &interpreter, StepBuilder &builder, const Machine &machine) {
  if (computesIndexLanes(interpreter.function()))
    interpreter.follower = std::make_shared<LaneWrapFollower>(*this, arguments, builder, machine);
  else
    starts(interpreter);
}

} // namespace tlasim::sim
