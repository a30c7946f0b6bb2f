#include "dialect/ascend.h"
#include "dialect/tla.h"
#include "dialect/variable.h"
#include "passes/passes.h"
#include "support/interrupt.h"
#include "target910b/passes.h"

#include <mlir/Transforms/Passes.h>

namespace tlasim::compiler {

using namespace mlir;

namespace {

struct PassInfo {
  StringLiteral name;
  StringLiteral description;
  LogicalResult (*run)(ModuleOp, const Options &);
};

constexpr PassInfo kLower{"tla-to-ascend", "split a kernel by core, and lower it to instructions",
                          lowerToAscend};
constexpr PassInfo kPrune{"flow-prune", "drop unchanged and unused carried values, and dead code",
                          pruneFlow};
constexpr PassInfo kHoist{"flow-hoist", "move invariant arithmetic out of loops", hoistInvariants};
constexpr PassInfo kOutline{"ascend-outline", "make each vector function a call", outlineFunctions};
constexpr PassInfo kPlan{"ascend-plan-memory", "lay the allocations out in order", planMemory};
constexpr PassInfo kRings{"tla-expand-rings", "give each ring its buffers and flags", expandRings};
constexpr PassInfo kLifetimes{"ascend-find-lifetimes", "state when each allocation holds data",
                              recordLifetimes};
constexpr PassInfo kShare{"ascend-share-memory", "let allocations share bytes, and order them",
                          shareMemory};
constexpr PassInfo kAnnotate{"annotate", "show each operation's pipe and tiles", annotate};

constexpr PassInfo kCheck910B{"tla-check-910b", "refuse what the 910B cannot do", a2::checkTarget};
constexpr std::array<PassInfo, 5> kRewritesFor910B{{
    {"910b-operand-loads", "load L0 by runs of fractals, and L0A as zZ", a2::rewriteOperandLoads},
    {"910b-vector-functions", "turn registers into places in UB", a2::rewriteVectorFunctions},
    {"910b-drains", "write the last columns of a zN result exactly", a2::splitDrains},
    {"910b-pipe-buffer", "send copies between cores through global memory", a2::injectPipeBuffer},
    {"910b-mutexes", "turn mutexes into flags", a2::rewriteMutexes},
}};

class ListedPass : public PassWrapper<ListedPass, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ListedPass)

  ListedPass(const PassInfo &info, const compiler::Options &options)
      : info(info), options(options) {}

  StringRef getName() const override { return info.name; }
  StringRef getArgument() const override { return info.name; }
  StringRef getDescription() const override { return info.description; }

  void getDependentDialects(DialectRegistry &registry) const override {
    dialects().appendTo(registry);
  }

  void runOnOperation() override {
    if (isInterrupted() || failed(info.run(getOperation(), options)))
      signalPassFailure();
  }

private:
  PassInfo info;
  compiler::Options options;
};

} // namespace

const DialectRegistry &dialects() {
  static const DialectRegistry registry = [] {
    DialectRegistry all;
    all.insert<flow::FlowDialect, tla::TlaDialect, ascend::AscendDialect,
               variable::VariableDialect>();
    return all;
  }();
  return registry;
}

void buildPipeline(OpPassManager &manager, const Options &options) {
  auto add = [&](const PassInfo &info) {
    manager.addPass(std::make_unique<ListedPass>(info, options));
  };
  GreedyRewriteConfig folding;
  folding.useTopDownTraversal = true;
  folding.enableRegionSimplification = GreedySimplifyRegionLevel::Disabled;
  auto simplify = [&] {
    add(kPrune);
    manager.addPass(createCanonicalizerPass(folding));
    add(kHoist);
    manager.addPass(createCSEPass());
    add(kPrune);
  };
  bool is910B = options.arch == isa::Arch::dav2201;
  add(kRings);
  if (is910B)
    add(kCheck910B);
  add(kLower);
  simplify();
  add(kLifetimes);
  if (options.planner != Planner::linear)
    add(kShare);
  add(kOutline);
  if (is910B) {
    for (const PassInfo &info : kRewritesFor910B)
      add(info);
    simplify();
  }
  if (options.planner == Planner::linear)
    add(kPlan);
}

bool isLinearPlanner(const Pass &pass) { return pass.getArgument() == kPlan.name; }

void registerPasses() {
  for (const PassInfo *info : {&kLower, &kPrune, &kHoist, &kOutline, &kPlan})
    registerPass([info] { return std::make_unique<ListedPass>(*info, Options()); });
  for (const PassInfo *info : {&kRings, &kLifetimes, &kShare, &kAnnotate, &kCheck910B})
    registerPass([info] { return std::make_unique<ListedPass>(*info, Options()); });
  for (const PassInfo &info : kRewritesFor910B)
    registerPass([&info] { return std::make_unique<ListedPass>(info, Options()); });
  registerCanonicalizerPass();
  registerCSEPass();
  PassPipelineRegistration<>("tla-pipeline", "all that tla-compile runs",
                             [](OpPassManager &manager) { buildPipeline(manager, Options()); });
}

} // namespace tlasim::compiler
