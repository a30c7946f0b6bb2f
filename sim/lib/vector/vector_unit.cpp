#include "sim/vector_unit.h"

#include "vector/data_flow.h"
#include "vector/simd_function.h"
#include "vector/simt_function.h"

#include <algorithm>
#include <map>

namespace tlasim::sim {
namespace {

constexpr size_t kPlanCacheBytes = size_t{64} << 20;

struct FinishedCall final : VectorCall {
  void run(const CoreMemory &) const override {}
};

struct PlannedCall final : VectorCall {
  std::shared_ptr<const SimdProgram> program;
  std::vector<int64_t> arguments;

  void run(const CoreMemory &memory) const override { program->run(memory, arguments, footprint); }

  size_t bytes() const {
    size_t total = sizeof(*this) + program->steps.size() * sizeof(Step) +
                   program->spreads.size() * sizeof(Spread) + races.size() * sizeof(InnerRace) +
                   (footprint.size() + usedLoads.size()) * sizeof(Access) +
                   arguments.size() * sizeof(int64_t);
    for (const std::vector<int64_t> &print : prints)
      total += sizeof(std::vector<int64_t>) + print.size() * sizeof(int64_t);
    return total;
  }
};

/// What is worked out about a function when it is first called.
struct FunctionFacts {
  std::optional<SimdFunction> simd;
  std::optional<DecodedFunction> simt;
  std::optional<bool> steeredByData, reachesGlobalMemory;
};

} // namespace

struct VectorUnit::State {
  /// The function's index, then the arguments that are not lane parameters.
  using Key = std::vector<int64_t>;

  CallContext context;
  /// By index; hand-written code adds to the kernel's functions as it runs.
  std::map<int64_t, FunctionFacts> functions;
  /// Null for a call that cannot be planned.
  std::map<Key, std::shared_ptr<const PlannedCall>> plans;
  size_t planBytes = 0;
  Key key;

  const SimdFunction &simd(int64_t index) {
    std::optional<SimdFunction> &function = functions[index].simd;
    return function ? *function : function.emplace(context, context.kernel.functions[index]);
  }

  const DecodedFunction &simt(int64_t index) {
    std::optional<DecodedFunction> &code = functions[index].simt;
    return code ? *code : code.emplace(context.kernel, context.kernel.functions[index]);
  }

  std::shared_ptr<const PlannedCall> addPlan(const SimdFunction &function,
                                             std::span<const int64_t> arguments) {
    constexpr size_t kEntryOverhead = 128;
    auto call = std::make_shared<PlannedCall>();
    if (std::optional<SimdProgram> program = function.plan(arguments, *call)) {
      call->program = std::make_shared<SimdProgram>(std::move(*program));
      call->arguments.assign(arguments.begin(), arguments.end());
    } else {
      call = nullptr;
    }
    if (planBytes > kPlanCacheBytes) {
      plans.clear();
      planBytes = 0;
    }
    planBytes += kEntryOverhead + key.size() * sizeof(int64_t) + (call ? call->bytes() : 0);
    return plans[key] = call;
  }
};

VectorUnit::VectorUnit(const isa::Kernel &kernel, const models::Chip &chip, BoundsCheck checkBounds,
                       std::function<void()> poll, const AllocationEnds *checked,
                       const Budget *budget)
    : state(new State{{kernel, chip, std::move(checkBounds), std::move(poll), checked, budget}}) {}

VectorUnit::~VectorUnit() = default;

void VectorUnit::listen(CallListener &listener) { state->context.listener = &listener; }

std::shared_ptr<const VectorCall> VectorUnit::plan(const isa::Command &call,
                                                   std::span<const int64_t> arguments) {
  if (call.opcode != isa::Opcode::CallSimd)
    return nullptr;
  int64_t index = call.as<isa::op::CallSimd>().function;
  const SimdFunction &function = state->simd(index);
  state->key.assign(1, index);
  for (size_t i = 0; i < arguments.size(); ++i)
    if (!function.isLaneParameter(i))
      state->key.push_back(arguments[i]);

  auto found = state->plans.find(state->key);
  const CallListener *listener = state->context.listener;
  if (found == state->plans.end() || (listener != nullptr && listener->insists()))
    return state->addPlan(function, arguments);
  std::shared_ptr<const PlannedCall> &planned = found->second;
  if (planned && !std::ranges::equal(planned->arguments, arguments)) {
    auto rebound = std::make_shared<PlannedCall>(*planned);
    rebound->arguments.assign(arguments.begin(), arguments.end());
    planned = std::move(rebound);
  }
  return planned;
}

std::shared_ptr<const VectorCall> VectorUnit::runNow(const isa::Command &call,
                                                     std::span<const int64_t> arguments,
                                                     const CoreMemory &memory,
                                                     const OperandMarks &marks) {
  auto result = std::make_shared<FinishedCall>();
  int64_t index = call.as<isa::op::CallSimd>().function;
  if (call.opcode == isa::Opcode::CallSimd)
    state->simd(index).run(arguments, marks, memory, *result);
  else
    runSimt(state->context, state->simt(index), call.as<isa::op::CallSimt>(), arguments, marks,
            memory, *result);

  std::optional<bool> &steered = state->functions[index].steeredByData;
  if (!steered)
    steered = canBeSteeredByData(state->context.kernel.functions[index]);
  result->steeredByData = *steered;
  return result;
}

bool VectorUnit::reachesGlobalMemory(const isa::Command &call) {
  int64_t index = call.as<isa::op::CallSimd>().function;
  std::optional<bool> &reaches = state->functions[index].reachesGlobalMemory;
  if (!reaches)
    reaches = accessesGlobalMemory(state->context.kernel.functions[index]);
  return *reaches;
}

} // namespace tlasim::sim
