#include "trace/access_list.h"

#include "chip/run.h"
#include "support/error.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstring>

namespace tlasim::sim {

AccessList::AccessList(const Run &run, const std::filesystem::path &path) : run(run), file(path) {
  file << R"({"format":"tla-sim accesses","version":1})" << '\n';
}

void AccessList::started(CoreId core, const Operation &operation, const Timing &timing,
                         const Footprint &footprint) {
  std::vector<std::string> accesses;
  auto add = [&](const Access &access) {
    constexpr std::array kKinds{"read", "write", "add"};
    const Box &box = access.box;
    bool isPartners = box.memory == isa::Memory::ub && core.isCube();
    accesses.push_back(fmt::format(
        R"({{"kind":"{}","memory":"{}","owner":{},"slot":{},"start":{},"bytes":{},"axes":[[{},{}],[{},{}]]}})",
        kKinds.at(static_cast<size_t>(access.kind)), nameOf(box.memory), box.start.owner(),
        isPartners                      ? 1 + box.subBlock
        : box.memory == isa::Memory::ub ? core.slot
                                        : 0,
        box.start.offset(), box.bytes, box.axes[0].count, box.axes[0].stride, box.axes[1].count,
        box.axes[1].stride));
  };
  for (const Access &access : footprint)
    if (timing.call == nullptr || !access.overReads || !run.options.check)
      add(access);
  if (timing.call != nullptr)
    for (const Access &access : timing.call->usedLoads)
      add(access);
  const isa::OpcodeInfo &info = isa::infoOf(operation.command.opcode);
  file << fmt::format(
      R"({{"cluster":{},"slot":{},"block":{},"sequence":{},"pipe":"{}","line":{},"name":"{}","operands":[{}],"accesses":[{}]}})"
      "\n",
      core.cluster, core.slot, operation.occasion.block, operation.sequence, nameOf(operation.pipe),
      operation.location == isa::kNoLocation ? 0 : run.kernel.locations[operation.location].line,
      info.mnemonic,
      fmt::join(std::span(operation.command.operands).first(info.requiredOperands()), ","),
      fmt::join(accesses, ","));
  check();
  constexpr int64_t kMaxLines = int64_t{1} << 25;
  if (++lines > kMaxLines)
    throw InputError("{}: may list {} instructions, and this run has more",
                     run.options.accesses.string(), kMaxLines);
}

void AccessList::finish() {
  file.close();
  check();
}

void AccessList::check() const {
  if (!file)
    throw InputError("{}: cannot write: {}", run.options.accesses.string(), std::strerror(errno));
}

} // namespace tlasim::sim
