#include "encoding/encode.h"

#include "dialect/tla.h"
#include "lowering/remarks.h"

namespace tlasim::compiler {

using namespace mlir;

namespace {

isa::Argument encodeArgument(ascend::ArgumentOp op) {
  isa::Argument argument{op.getName().str()};
  if (auto bytes = op.getSample().getAs<IntegerAttr>("bytes_per_block");
      bytes && mlir::isa<IntegerType>(op.getType())) {
    argument.isTensor = true;
    argument.type = isa::DType::u8;
    argument.bytesPerBlock = bytes.getInt();
    argument.layout = isa::packedLayout<int64_t>({}, argument.type, {argument.bytesPerBlock});
    return argument;
  }
  if (auto tensor = dyn_cast<tla::TensorType>(op.getType())) {
    argument.isTensor = true;
    argument.type = tensor.getDtype();
    argument.readOnly = op.getReadOnly();
    argument.layout = tensor.getLayout();
  } else {
    argument.type = tla::scalarDType(op.getType()).value();
  }
  readSample(op.getSample(), argument);
  return argument;
}

isa::SyncName encodeSyncName(ascend::SyncNameOp op, LineTable &lines) {
  isa::SyncName name{
      op.getName().str(),    isa::SyncKind::mutex, {}, {}, static_cast<int32_t>(op.getId()),
      lines.add(op.getLoc())};
  if (auto flag = dyn_cast<tla::FlagType>(op.getType())) {
    name.kind = isa::SyncKind::flag;
    name.from = flag.getFrom();
    name.to = flag.getTo();
  } else if (mlir::isa<tla::CrossFlagType>(op.getType())) {
    name.kind = isa::SyncKind::cross_flag;
  }
  return name;
}

void encodeLifetime(ascend::LifetimeOp op, isa::Allocation &allocation, LineTable &lines) {
  auto uses = dyn_cast<FusedLoc>(op.getLoc());
  allocation.firstStep = static_cast<int32_t>(op.getFirst());
  allocation.lastStep = static_cast<int32_t>(op.getLast());
  allocation.firstUse = lines.add(op.getLoc());
  allocation.lastUse = lines.add(uses ? uses.getLocations().back() : op.getLoc());
}

} // namespace

void readSample(DictionaryAttr entry, isa::Argument &argument) {
  auto typeEntry = entry.getAs<TypeAttr>("sample_type");
  auto type = typeEntry ? dyn_cast<tla::TensorType>(typeEntry.getValue()) : nullptr;
  auto shape = entry.getAs<DenseI64ArrayAttr>("sample_shape");
  auto data = entry.getAs<StringAttr>("sample_data");
  bool isStatic = llvm::none_of(isa::kLayoutFields<int64_t>, [&](auto field) {
    return llvm::is_contained(argument.layout.*field, isa::kDynamic);
  });
  argument.sampleLayout = type ? type.getLayout() : isStatic ? argument.layout : isa::Layout();
  argument.sampleShape = shape ? shape.asArrayRef().vec() : std::vector<int64_t>();
  argument.sampleData = data ? data.str() : "";
}

isa::Kernel encode(ascend::KernelOp source, isa::Arch arch, const Sources &sources) {
  isa::Kernel kernel{source.getName().str(), arch};
  kernel.clusterDims = source.getClusterDims().value_or(ArrayRef<int64_t>());
  kernel.prelude = source.getPrelude().value_or("");
  LineTable lines(kernel, sources);
  for (Operation &entry : source.getOps()) {
    if (auto argument = dyn_cast<ascend::ArgumentOp>(entry))
      kernel.arguments.push_back(encodeArgument(argument));
    else if (auto allocation = dyn_cast<ascend::AllocationOp>(entry))
      kernel.allocations.push_back({allocation.getName().str(),
                                    parseEnum<isa::Memory>(allocation.getMemory()).value(),
                                    static_cast<int64_t>(allocation.getAddress().value()),
                                    static_cast<int64_t>(allocation.getBytes()),
                                    allocation.getSizedAtLaunch(), lines.add(entry.getLoc())});
    else if (auto lifetime = dyn_cast<ascend::LifetimeOp>(entry))
      encodeLifetime(lifetime, kernel.allocations.at(lifetime.getAllocation()), lines);
    else if (auto name = dyn_cast<ascend::SyncNameOp>(entry))
      kernel.syncNames.push_back(encodeSyncName(name, lines));
    else if (auto text = dyn_cast<ascend::TextOp>(entry))
      kernel.texts.push_back(text.getName().str());
    else if (auto function = dyn_cast<ascend::FunctionOp>(entry))
      kernel.functions.push_back(encodeFunction(function, lines));
  }
  for (const FoldedFault &fault : remarksOf(source))
    kernel.remarks.push_back(
        {fault.kind, fault.text, lines.add(fault.cause), lines.add(fault.use)});
  try {
    isa::validate(kernel);
  } catch (const InputError &error) {
    throw CompileError({error.what(), framesOf(source.getLoc())}, {});
  }
  return kernel;
}

} // namespace tlasim::compiler
