// The builder's values and plain operations, and compiling what it built.

#include "driver/builder_state.h"
#include "driver/cache.h"
#include "encoding/encode.h"
#include "isa/scalar.h"
#include "support/memory.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/Verifier.h>

#include <atomic>

namespace tlasim::compiler {

using namespace mlir;

namespace {

std::atomic<uint64_t> buildersMade;

// MLIR aborts or crashes when an allocation fails, so a cap on memory must be met before it does.
constexpr size_t kRoomToStage = size_t{32} << 20;
constexpr size_t kRoomToCompileOperation = size_t{4} << 10;
constexpr size_t kOperationsPerRoomCheck = 1024;

TypeInfo infoOfType(Type type) {
  TypeInfo info =
      llvm::TypeSwitch<Type, TypeInfo>(type)
          .Case([](tla::PointerType t) { return TypeInfo{"pointer", t.getDtype(), t.getMemory()}; })
          .Case([](tla::TensorType t) {
            return TypeInfo{"tensor", t.getDtype(), t.getMemory(), 0, t.getLayout()};
          })
          .Case([](tla::VectorType t) {
            return TypeInfo{"vector", t.getDtype(), {}, isa::lanesOf(t.getDtype())};
          })
          .Case([](tla::MaskType t) { return TypeInfo{"mask", {}, {}, t.getLanes()}; })
          .Case([](tla::FlagType) { return TypeInfo{"flag"}; })
          .Case([](tla::CrossFlagType) { return TypeInfo{"cross_flag"}; })
          .Case([](tla::MutexType) { return TypeInfo{"mutex"}; })
          .Case<tla::RingType, tla::PrefetchContextType, tla::AsyncEventType,
                tla::AsyncSessionType>([](auto t) { return TypeInfo{t.getMnemonic().str()}; })
          .Default([](Type t) { return TypeInfo{"scalar", *tla::scalarDType(t)}; });
  info.description = tla::describe(type);
  return info;
}

Attribute toAttribute(Builder &builder, const StagedAttribute &value) {
  if (const auto *flag = std::get_if<bool>(&value))
    return builder.getBoolAttr(*flag);
  if (const auto *number = std::get_if<int64_t>(&value))
    return builder.getI64IntegerAttr(*number);
  if (const auto *text = std::get_if<std::string>(&value))
    return builder.getStringAttr(*text);
  return builder.getDenseI64ArrayAttr(std::get<std::vector<int64_t>>(value));
}

/// Rewords ODS's "'tla.copy' op operand #0 must be a tensor, but got 'i32'".
std::string inAuthorsWords(StringRef message, Operation *op) {
  StringRef name = op->getName().getStringRef();
  if (!message.consume_front(("'" + name + "' op ").str()))
    return message.str();
  unsigned index = 0;
  if (!message.consume_front("operand #") || message.consumeInteger(10, index))
    return (name + ": " + message).str();
  message.consume_front(" must be ");
  message.consume_front("variadic of ");
  return fmt::format("{}: expected {}, got {}", name.str(), message.split(", but got").first.str(),
                     tla::describe(op->getOperand(index).getType()));
}

} // namespace

KernelBuilder::State::State(const std::string &name, bool autoSync,
                            const std::vector<Frame> &frames)
    : id(++buildersMade), location(locationOf(&session.context, frames)),
      module(ModuleOp::create(location)),
      kernel(OpBuilder::atBlockEnd(module->getBody())
                 .create<tla::KernelOp>(location, name, nullptr, autoSync)),
      open(&kernel.getRegion().emplaceBlock()) {}

void KernelBuilder::State::fail(const std::string &message) {
  throw CompileError({message, framesOf(location)}, {});
}

StagedValue KernelBuilder::State::wrap(Value value) {
  std::shared_ptr<TypeInfo> &type = types[value.getType()];
  if (!type)
    type = std::make_shared<TypeInfo>(infoOfType(value.getType()));
  values.push_back(value);
  return {id, values.size() - 1, type, tla::constantOf(value)};
}

StagedValues KernelBuilder::State::wrapAll(ValueRange range) {
  StagedValues wrapped;
  for (Value value : range)
    wrapped.push_back(wrap(value));
  return wrapped;
}

Value KernelBuilder::State::unwrap(const StagedOperand &operand) {
  if (const auto *number = std::get_if<int64_t>(&operand))
    return constant(std::in_range<int32_t>(*number) ? isa::DType::i32 : isa::DType::i64, *number);
  const auto &staged = std::get<StagedValue>(operand);
  if (staged.builder != id)
    fail(staged.type->description + " from another kernel's compilation is used here");
  Value value = values[staged.index];
  if (value.getParentRegion()->isAncestor(open->getParent()))
    return value;
  throw CompileError(
      {staged.type->description + " is used outside the branch, loop or `with` that made it",
       framesOf(location)},
      {{"it was made here", framesOf(value.getLoc())}});
}

Value KernelBuilder::State::constant(isa::DType dtype, int64_t bits) {
  bits = isa::toRegister(dtype, bits);
  if (auto known = constants.find({dtype, bits}); known != constants.end())
    return known->second;
  Operation *op = append("constant", {}, {{"dtype", std::string(nameOf(dtype))}, {"bits", bits}});
  op->moveBefore(kernel.getBody(), kernel.getBody()->begin());
  return constants[{dtype, bits}] = op->getResult(0);
}

Operation *KernelBuilder::State::append(StringRef name, ValueRange operands,
                                        const StagedAttributes &attributes) {
  if (++appended % kOperationsPerRoomCheck == 0)
    requireRoomFor(kRoomToStage);
  OpBuilder builder = appender();
  OperationState plan(location, ("tla." + name).str());
  if (!plan.name.hasInterface<tla::Checked>())
    fail(fmt::format("tla.{} is not supported", name.str()));
  plan.addOperands(operands);
  // The verifier replaces these placeholders.
  plan.types.assign(plan.name.hasTrait<OpTrait::ZeroResults>() ? 0
                    : plan.name.hasTrait<OpTrait::OneResult>() ? 1
                                                               : 2,
                    builder.getNoneType());
  if (plan.name.hasTrait<OpTrait::OneRegion>())
    plan.addRegion()->emplaceBlock();
  Operation *op = builder.create(plan);
  try {
    for (const auto &[key, value] : attributes) {
      Attribute attribute = toAttribute(builder, value);
      op->setAttr(key, attribute);
      if (op->getInherentAttr(key) != attribute)
        fail(fmt::format("tla.{}: cannot take this {}", name.str(), key));
    }
    session.check(op->getName().verifyInvariants(op));
  } catch (const CompileError &error) {
    Remark fault{inAuthorsWords(error.fault.message, op), error.fault.frames};
    op->erase();
    throw CompileError(fault, error.notes);
  }
  return op;
}

OwningOpRef<ModuleOp> KernelBuilder::State::finish() {
  innermost<tla::KernelOp>();
  requireRoomFor(kRoomToStage + appended * kRoomToCompileOperation);
  session.check(verify(*module));
  OwningOpRef<ModuleOp> copy = module->clone();
  cast<tla::KernelOp>(copy->getBody()->front())
      .setArgumentsAttr(ArrayAttr::get(&session.context, arguments));
  return copy;
}

KernelBuilder::KernelBuilder(const std::string &name, bool autoSync,
                             const std::vector<Frame> &frames) {
  requireRoomFor(kRoomToStage);
  state = std::make_unique<State>(name, autoSync, frames);
}

KernelBuilder::~KernelBuilder() = default;

void KernelBuilder::setLocation(const std::vector<Frame> &frames) {
  state->location = locationOf(&state->session.context, frames);
}

StagedValue KernelBuilder::addArgument(const isa::Argument &argument, isa::Memory memory) {
  Builder builder(&state->session.context);
  auto tensorType = [&](const isa::Layout &layout) {
    if (!isa::hasConsistentRank(layout))
      state->fail(fmt::format("the shape, stride, origin and coord of '{}' do not form a {} layout",
                              argument.name, nameOf(layout.tag)));
    return tla::TensorType::of(builder.getContext(), argument.type, memory, layout);
  };
  NamedAttrList entry;
  entry.set("name", builder.getStringAttr(argument.name));
  if (!argument.sampleData.empty())
    entry.set("sample_data", builder.getStringAttr(argument.sampleData));
  if (argument.isTensor) {
    entry.set("sample_type", TypeAttr::get(tensorType(argument.sampleLayout)));
    entry.set("sample_shape", builder.getDenseI64ArrayAttr(argument.sampleShape));
  }
  Type type = argument.isTensor ? tensorType(argument.layout)
                                : tla::scalarType(builder.getContext(), argument.type);
  if (!type)
    state->fail(fmt::format("there are no scalars of {}", nameOf(argument.type)));
  state->arguments.push_back(entry.getDictionary(builder.getContext()));
  return state->wrap(state->kernel.getBody()->addArgument(type, state->kernel.getLoc()));
}

StagedValue KernelBuilder::constant(isa::DType dtype, int64_t bits) {
  return state->wrap(state->constant(dtype, bits));
}

StagedValues KernelBuilder::op(const std::string &name, const StagedOperands &operands,
                               const StagedAttributes &attributes) {
  return state->wrapAll(state->append(name, state->unwrapAll(operands), attributes)->getResults());
}

std::string KernelBuilder::text() const { return printWithLocations(*state->finish()); }

Compiled KernelBuilder::compile(const Options &options, const Sources &sources,
                                const CacheUse &cache,
                                const std::function<void(isa::Kernel &)> &amend) const {
  OwningOpRef<ModuleOp> module = state->finish();
  // Samples do not change the code, so they stay out of the key and are put in afterwards.
  std::string program = printWithLocations(*state->module);
  for (Attribute entry : state->arguments)
    program += "\n" + cast<DictionaryAttr>(entry).getAs<StringAttr>("name").str();
  Compiled compiled = compileThroughCache(program, options, sources, cache, [&] {
    isa::Kernel kernel = state->session.compile(*module, options, sources);
    if (amend)
      amend(kernel);
    return kernel;
  });
  for (auto [entry, argument] : llvm::zip(state->arguments, compiled.kernel.arguments))
    readSample(cast<DictionaryAttr>(entry), argument);
  return compiled;
}

PassDumps KernelBuilder::passDumps(const Options &options) const {
  return state->session.dumpPasses(*state->finish(), options);
}

} // namespace tlasim::compiler
