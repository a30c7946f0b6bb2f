#include "lowering/tables.h"

#include "dialect/ascend.h"
#include "lowering/provenance.h"
#include "passes/passes.h"

#include <bit>

namespace tlasim::compiler {

using namespace mlir;

std::string argumentName(tla::KernelOp kernel, unsigned index) {
  if (std::optional<ArrayAttr> arguments = kernel.getArguments())
    if (auto name = cast<DictionaryAttr>((*arguments)[index]).getAs<StringAttr>("name"))
      return name.str();
  return fmt::format("arg{}", index);
}

LogicalResult Tables::build() {
  writtenRoots = findWrittenRoots(source);
  addArguments();
  source.walk([&](tla::MutexOp mutex) {
    if (mutex.getId() >= 0)
      usedIds[mutex.getType()] |= 1U << mutex.getId();
  });
  return failure(
      source.walk([&](Operation *op) -> WalkResult { return add(op); }).wasInterrupted());
}

void Tables::nameId(Location location, StringRef name, Type type, int64_t id) {
  appender().create<ascend::SyncNameOp>(location, name, type, id);
}

void Tables::addArguments() {
  for (BlockArgument argument : source.getRegion().getArguments()) {
    unsigned index = argument.getArgNumber();
    auto sample = source.getArguments() ? cast<DictionaryAttr>((*source.getArguments())[index])
                                        : DictionaryAttr::get(source.getContext());
    appender().create<ascend::ArgumentOp>(source.getLoc(), argumentName(source, index),
                                          argument.getType(), !writtenRoots.contains(argument),
                                          sample);
  }
}

LogicalResult Tables::add(Operation *op) {
  if (auto allocate = dyn_cast<tla::AllocateOp>(op)) {
    numbers[op] = allocations++;
    int64_t bytes = isa::bytesOf(allocate.getDtype(), allocate.getCount());
    appender().create<ascend::AllocationOp>(
        op->getLoc(), allocate.getName(), StringRef(nameOf(allocate.getMemory())),
        allocate.getSizedAtLaunch() ? 0 : bytes, allocate.getAlignment(),
        allocate.getSizedAtLaunch(), nullptr);
  } else if (auto print = dyn_cast<tla::PrintOp>(op)) {
    numbers[op] = texts++;
    appender().create<ascend::TextOp>(op->getLoc(), tla::typedFormat(print));
  } else if (auto probe = dyn_cast<tla::ProbeOp>(op)) {
    numbers[op] = texts++;
    appender().create<ascend::TextOp>(op->getLoc(), probe.getText());
    entries.getParentOp()->setAttr(kProbeMark, appender().getUnitAttr());
  } else if (auto call = dyn_cast<tla::CallExternOp>(op)) {
    numbers[op] = texts++;
    appender().create<ascend::TextOp>(op->getLoc(), call.getSymbol());
  } else if (mlir::isa<tla::PrintTensorOp>(op)) {
    numbers[op] = tensorPrints++;
  } else if (mlir::isa<tla::RingOp>(op)) {
    return tla::fail(op, "tla-expand-rings must run first");
  } else if (op->use_empty()) {
    return success();
  } else if (auto raw = dyn_cast<tla::MakePtrOp>(op)) {
    entries.getParentOp()->setAttr(rawAddressMark(raw.getMemory()), appender().getUnitAttr());
  } else if (auto flag = dyn_cast<tla::FlagOp>(op)) {
    return addNamed(op, flag.getName(), isa::kFlagIds);
  } else if (auto crossFlag = dyn_cast<tla::CrossFlagOp>(op)) {
    return addNamed(op, crossFlag.getName(), isa::kCrossFlagIds);
  } else if (auto mutex = dyn_cast<tla::MutexOp>(op)) {
    if (mutex.getId() < 0)
      return addNamed(op, mutex.getName(), isa::kMutexIds);
    numbers[op] = mutex.getId();
    nameId(op->getLoc(), mutex.getName(), mutex.getType(), mutex.getId());
  }
  return success();
}

LogicalResult Tables::addNamed(Operation *op, StringRef name, int64_t idCount) {
  Type type = op->getResult(0).getType();
  // Cross flags of all modes draw on one set of ids.
  uint32_t &used =
      usedIds[mlir::isa<tla::CrossFlagOp>(op) ? tla::CrossFlagType::get(op->getContext(), 0)
                                              : type];
  auto [entry, isNew] = namedIds.try_emplace((op->getName().getStringRef() + " " + name).str(),
                                             NamedId{type, std::countr_one(used)});
  auto [knownType, id] = entry->second;
  if (knownType != type)
    return tla::fail(op, "'{}' is already {}", name.str(), tla::describe(knownType));
  if (id >= idCount)
    return tla::fail(op, "no id is left for '{}': the chip has {} for {}", name.str(), idCount,
                     mlir::isa<tla::CrossFlagOp>(op) ? "cross flags" : tla::describe(type));
  if (isNew)
    nameId(op->getLoc(), name, type, id);
  used |= 1U << id;
  numbers[op] = id;
  return success();
}

} // namespace tlasim::compiler
