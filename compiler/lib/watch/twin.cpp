// Compiles a kernel again, with a tla.probe after all that the watched lines produce.

#include "compiler/twin.h"

#include "driver/session.h"
#include "isa/recipe.h"
#include "passes/passes.h"
#include "watch/products.h"
#include "watch/results.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

namespace tlasim::compiler {

using namespace mlir;

namespace {

/// Those of a watched value, by which it is chosen just as by the variables of its loops.
constexpr std::array<StringLiteral, 6> kWatchedAttributes{"name",  "line",   "kind",
                                                          "dtype", "memory", "core"};

isa::Pipe pipeOfSource(Operation *op) {
  if (op->getParentOfType<tla::VecFuncOp>())
    return isa::Pipe::V;
  if (auto wait = dyn_cast<tla::CrossWaitOp>(op))
    return wait.getPipe();
  if (auto wait = dyn_cast<tla::WaitFlagOp>(op))
    return wait.getFlag().getType().getTo();
  return tla::workPipe(op).value_or(isa::Pipe::S);
}

/// Gives the tile to read, which is not the product if that is still on its way to another core.
Value describeTileProbe(const Product &product, isa::Arch arch, isa::Probe &probe) {
  Value tile = product.value;
  probe.shownMemory = cast<tla::TensorType>(tile.getType()).getMemory();
  if (product.source != nullptr) {
    probe.pipe = pipeOfSource(product.source);
    probe.followsWaits = mlir::isa<tla::CrossWaitOp, tla::WaitFlagOp>(product.source);
  }
  // The scalar unit runs ahead of the waits that make global memory safe to read.
  if (product.access != nullptr) {
    probe.pipe = pipeOfSource(product.access);
    probe.followsWaits = true;
  }
  if (crossesCores(product.source)) {
    auto copy = cast<tla::CopyOp>(product.source);
    bool isStaged = arch == isa::Arch::dav2201;
    probe.target = copy.getTarget();
    if (probe.shownMemory == isa::Memory::ub)
      probe.reach = isStaged ? isa::ProbeReach::staged : isa::ProbeReach::cluster;
    else if (isStaged)
      tile = copy.getSrc();
  }
  auto type = cast<tla::TensorType>(tile.getType());
  probe.type = type.getDtype();
  probe.memory = type.getMemory();
  probe.tag = type.getTag();
  probe.rank = static_cast<int64_t>(type.getRank());
  return tile;
}

/// Gives the value to read.
Value describeProbe(const Product &product, isa::Arch arch, isa::Probe &probe) {
  Type type = product.value.getType();
  if (mlir::isa<tla::TensorType>(type))
    return describeTileProbe(product, arch, probe);
  if (std::optional<isa::DType> dtype = tla::scalarDType(type)) {
    probe.kind = isa::ProbeKind::scalar;
    probe.type = *dtype;
    return product.value;
  }
  auto vector = dyn_cast<tla::VectorType>(type);
  probe.kind = vector ? isa::ProbeKind::vector : isa::ProbeKind::mask;
  probe.type = vector ? vector.getDtype() : isa::DType::i1;
  probe.lanes = vector ? isa::lanesOf(probe.type) : cast<tla::MaskType>(type).getLanes();
  probe.pipe = isa::Pipe::V;
  return product.value;
}

struct PlannedProbe {
  isa::Probe probe;
  OpBuilder::InsertPoint place;
  Value value;
  SmallVector<Value> indices;
};

class ProbePlanner {
public:
  ProbePlanner(tla::KernelOp kernel, const isa::Kernel &original, const Sources &sources)
      : map(kernel, sources), original(original) {}

  WatchOutcome plan(const isa::WatchedLine &line, int64_t index) {
    size_t first = planned.size();
    std::optional<WatchOutcome> barren;
    for (const auto &[file, staged] : map.stagedLines) {
      if (!line.isIn(file))
        continue;
      std::vector<Product> products = findProducts(map, file, line.line);
      for (const Product &product : products)
        add(product, {.watch = index, .name = product.name, .file = file, .line = line.line});
      if (products.empty() && (!barren || !barren->mayBeElsewhere))
        barren = explainBarren(file, line.line);
    }
    WatchOutcome outcome = planned.size() > first ? checkFilters(line, first)
                           : barren               ? *barren
                                                  : explainMissing(line);
    if (!outcome.problem.empty())
      outcome.problem =
          fmt::format("cannot watch {}:{}: {}", line.file, line.line, outcome.problem);
    return outcome;
  }

  void insertAll() {
    OpBuilder builder(map.kernel.getContext());
    for (const PlannedProbe &one : planned) {
      builder.restoreInsertionPoint(one.place);
      builder.create<tla::ProbeOp>(one.value.getLoc(), one.value, one.indices, one.probe.text());
    }
  }

  std::vector<PlannedProbe> planned;

private:
  void add(const Product &product, isa::Probe probe) {
    Value value = describeProbe(product, original.arch, probe);
    SmallVector<flow::ForOp> loops;
    for (Operation *op = product.place.getBlock()->getParentOp(); op; op = op->getParentOp())
      if (auto loop = dyn_cast<flow::ForOp>(op))
        loops.push_back(loop);
    SmallVector<Value> indices;
    auto isTaken = [&](const std::string &name) {
      return llvm::is_contained(probe.loops, name) ||
             llvm::is_contained(kWatchedAttributes, name) || parseEnum<isa::WatchCoordinate>(name);
    };
    for (flow::ForOp loop : llvm::reverse(loops))
      for (const auto &[stem, index] : findIndices(map, loop).first) {
        std::string name = stem;
        for (int number = 2; isTaken(name); ++number)
          name = fmt::format("{}_{}", stem, number);
        probe.loops.push_back(name);
        indices.push_back(index);
      }
    planned.push_back({std::move(probe), product.place, value, indices});
  }

  WatchOutcome checkFilters(const isa::WatchedLine &line, size_t first) {
    std::set<std::string> loops;
    for (const PlannedProbe &one : llvm::drop_begin(planned, first))
      loops.insert(one.probe.loops.begin(), one.probe.loops.end());
    for (const isa::WatchedLine::Filter &filter : line.filters) {
      if (loops.contains(filter.name) || parseEnum<isa::WatchCoordinate>(filter.name))
        continue;
      planned.resize(first);
      return {fmt::format("no run-time loop around it in kernel '{}' has the variable '{}'; "
                          "choose by {}{}{}",
                          original.name, filter.name, enumInfo(isa::WatchCoordinate{}).choices(),
                          loops.empty() ? "" : ", ", fmt::join(loops, ", ")),
              true};
    }
    return {};
  }

  WatchOutcome explainMissing(const isa::WatchedLine &line) const {
    std::vector<std::string> names;
    names.reserve(map.stagedLines.size());
    for (const auto &[file, staged] : map.stagedLines)
      names.push_back(std::filesystem::path(file).filename());
    bool isNative = !original.natives.empty() &&
                    std::ranges::any_of(original.sources, [&](const isa::SourceFile &source) {
                      return line.isIn(source.path);
                    });
    if (isNative)
      return {"it is hand-written C++, whose variables the simulator cannot see; use printf or "
              "asc_dump there"};
    return {fmt::format("kernel '{}' has no file whose path ends so; it has {}", original.name,
                        fmt::join(names, ", ")),
            true};
  }

  WatchOutcome explainBarren(const std::string &file, int line) {
    Statement statement = map.statementAt(file, line);
    const std::set<int> &staged = map.stagedLines.at(file);
    auto next = staged.lower_bound(statement.first);
    bool isStaged = next != staged.end() && *next <= statement.last;
    bool isBlank = !textOf(file).empty() && map.statementsOf(file).at(line) == nullptr;
    std::vector<std::string> nearest;
    auto addNearest = [&](const auto &begin, const auto &end) {
      auto found = std::find_if(begin, end,
                                [&](int other) { return !findProducts(map, file, other).empty(); });
      if (found != end)
        nearest.push_back(quoteLine(file, map.statementAt(file, *found).first));
    };
    addNearest(std::make_reverse_iterator(next), staged.rend());
    addNearest(next, staged.end());
    std::string problem = fmt::format(
        "line {} produces no tile, register, mask or scalar in kernel '{}'{}; ",
        quoteLine(file, line), original.name,
        isStaged || isBlank
            ? ""
            : ", which skips it, works it out while compiling or only renames a value there");
    if (nearest.empty())
      problem += "nor does any other line of that file";
    else
      problem += fmt::format("the nearest {} {}",
                             nearest.size() == 1 ? "line that does is" : "lines that do are",
                             fmt::join(nearest, " and "));
    return {problem, !isStaged && !isBlank};
  }

  std::string_view textOf(const std::string &file) const {
    auto source = map.sources.find(file);
    return source == map.sources.end() ? std::string_view() : source->second;
  }

  std::string quoteLine(const std::string &file, int line) const {
    std::string_view text = isa::lineOf(textOf(file), line);
    return text.empty() ? std::to_string(line) : fmt::format("{} (`{}`)", line, text);
  }

  SourceMap map;
  const isa::Kernel &original;
};

void copyNativeCode(const isa::Kernel &original, isa::Kernel &twin) {
  if (original.natives.empty())
    return;
  auto indexOf = [&](const isa::SourceFile &source) {
    auto found = std::ranges::find(twin.sources, source.path, &isa::SourceFile::path);
    return static_cast<int32_t>(found - twin.sources.begin());
  };
  for (const isa::SourceFile &source : original.sources)
    if (indexOf(source) == std::ssize(twin.sources))
      twin.sources.push_back(source);
  twin.natives = original.natives;
  for (isa::NativeCode &native : twin.natives)
    native.source = indexOf(original.sources[native.source]);
}

} // namespace

Twin compileTwin(const isa::Kernel &original, std::span<const isa::WatchedLine> lines) {
  isa::Recipe recipe = isa::recipeOf(original);
  Options options = parseOptions(recipe.flags);
  Sources sources;
  for (const isa::SourceFile &source : original.sources)
    sources[source.path] = source.text;
  Session session;
  OwningOpRef<ModuleOp> module = session.parse(recipe.text, recipe.fileName);
  // A ring frees a slot after its last use, which a probe must not become.
  session.check(expandRings(*module, options));
  ProbePlanner planner(cast<tla::KernelOp>(module->getBody()->front()), original, sources);
  Twin twin;
  for (const isa::WatchedLine &line : lines)
    twin.outcomes.push_back(planner.plan(line, std::ssize(twin.outcomes)));
  if (planner.planned.empty())
    return twin;
  planner.insertAll();
  twin.kernel = session.compile(*module, options, sources);
  copyNativeCode(original, *twin.kernel);
  return twin;
}

} // namespace tlasim::compiler
