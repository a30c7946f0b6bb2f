#include "watching.h"

#include "isa/address.h"
#include "runtime/report.h"
#include "runtime/watch.h"
#include "target.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace tlasim::fuzz {
namespace {

using isa::Operand;
using isa::ProbeKind;

isa::Probe inventProbe(Random &random) {
  isa::Probe probe{.watch = random.below(2), .name = random.oneOf({"x", "{y}"}), .file = "k.py"};
  probe.loops.resize(random.below(3), "i");
  probe.kind = random.oneIn(2) ? ProbeKind::tile : random.anyOf<ProbeKind>();
  bool isMask = probe.kind == ProbeKind::mask && !random.oneIn(8);
  probe.type = isMask ? isa::DType::i1 : random.anyOf<isa::DType>();
  probe.lanes = random.oneOf<int64_t>({64, 256, isa::lanesOf(probe.type), random.below(600)});
  probe.memory = random.oneOf({isa::Memory::ub, isa::Memory::gm, random.anyOf<isa::Memory>()});
  probe.shownMemory = probe.memory;
  probe.rank = random.oneIn(3) ? random.below(4) : 2;
  if (probe.rank == 2 && random.oneIn(2))
    probe.tag = random.anyOf<isa::LayoutTag>();
  if (random.oneIn(3))
    probe.reach = random.anyOf<isa::ProbeReach>();
  probe.target = random.anyOf<isa::UbTarget>();
  probe.pipe = static_cast<isa::Pipe>(random.below(isa::kPipeCount));
  probe.followsWaits = random.oneIn(2);
  return probe;
}

} // namespace

void addProbe(isa::Kernel &kernel, isa::Function &function, Random &random) {
  isa::Probe probe = inventProbe(random);
  std::vector operands{Operand::immediate(std::ssize(kernel.texts))};
  for (int64_t i = 0; i < probe.operandCount(); ++i) {
    int64_t afterLoops = i - std::ssize(probe.loops);
    int64_t number = afterLoops == 0   ? isa::Address::of(random.below(3) - 1, 32).bits()
                     : afterLoops == 1 ? random.oneOf({0, 0, 0, 1, 2, 3})
                                       : random.oneOf({0, 1, 1, 2, 3, 16, 17});
    operands.push_back(Operand::immediate(number));
  }
  kernel.texts.push_back(probe.text());
  function.code.insert(function.code.begin() + random.below(function.code.size() + 1),
                       {isa::Opcode::Print, std::move(operands)});
}

isa::Kernel withProbes(isa::Kernel kernel, Random &random) {
  constexpr int kProbes = 4;
  for (isa::Function &function : kernel.functions)
    for (int i = 0; i < kProbes; ++i)
      addProbe(kernel, function, random);
  return kernel;
}

bool hasProbes(const isa::Kernel &kernel) {
  return std::ranges::any_of(
      kernel.texts, [](const std::string &text) { return isa::Probe::parse(text).has_value(); });
}

std::optional<traces::Watched> watchKernel(const isa::Kernel &kernel, const runtime::Inputs &inputs,
                                           const sim::Options &options, Random &choices) {
  require(kernel.natives.empty(), "the fuzzer builds no C++");
  runtime::Watch watch(
      kernel, {"k.py:1", choices.oneOf({"k.py:2", "k.py:2:i=1-3", "k.py:2:block=0:thread=1"})},
      choices.oneOf({0.002, 0.02}));
  try {
    watch.around(inputs.chip, inputs.launch, options, [&] {
      return options.trace.empty()
                 ? runtime::Result()
                 : runtime::makeSimulator(inputs.chip, options)->run(kernel, inputs.launch);
    });
  } catch (const sim::Interrupted &) {
    return std::nullopt;
  }
  return std::move(watch.watched);
}

void reportWatched(const traces::Watched &watched) {
  traces::formatWatched(watched);
  runtime::formatJson(traces::toJson(watched));
}

} // namespace tlasim::fuzz
