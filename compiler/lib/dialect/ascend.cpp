#include "dialect/ascend.h"

#include "isa/scalar.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/DialectImplementation.h>

#include "ascend.dialect-defs.inc"
// Every dialect's generated code uses these two names, and sources are compiled in batches.
#define generatedTypeParser parseAscendType
#define generatedTypePrinter printAscendType
#define GET_TYPEDEF_CLASSES
#include "ascend.typedef-defs.inc"
#undef generatedTypeParser
#undef generatedTypePrinter
#define GET_OP_CLASSES
#include "ascend.op-defs.inc"

namespace tlasim::ascend {

using namespace mlir;
using isa::Opcode;

namespace {

/// `x op neutral` is `x`.
bool isNeutral(Opcode opcode, int64_t value) {
  if (opcode == Opcode::Mul || opcode == Opcode::Div)
    return value == 1;
  return value == 0 &&
         llvm::is_contained(
             {Opcode::Add, Opcode::Sub, Opcode::Or, Opcode::Xor, Opcode::Shl, Opcode::Shr}, opcode);
}

OpFoldResult foldIntegerIdentity(InstructionOp op) {
  Opcode opcode = op.getOpcode();
  Value a = op.getInputs()[0];
  Value b = op.getInputs()[1];
  bool commutes = opcode == Opcode::Add || opcode == Opcode::Mul || opcode == Opcode::And ||
                  opcode == Opcode::Or;
  if (commutes && constantOf(a))
    std::swap(a, b);
  std::optional<int64_t> constant = constantOf(b);
  if (!constant)
    return {};
  if (isNeutral(opcode, *constant))
    return a;
  bool givesZero = opcode == Opcode::Rem
                       ? *constant == 1
                       : *constant == 0 && (opcode == Opcode::Mul || opcode == Opcode::And);
  return givesZero ? Builder(op.getContext()).getI64IntegerAttr(0) : OpFoldResult();
}

ParseResult parseFixed(OpAsmParser &parser, const isa::OperandInfo &operand, int64_t &value) {
  if (operand.kind != isa::OperandKind::Enum)
    return parser.parseInteger(value);
  StringRef word;
  if (parser.parseKeyword(&word))
    return failure();
  std::optional<int64_t> found = operand.values->find(word);
  if (!found)
    return parser.emitError(parser.getNameLoc(), "expected one of ") << operand.values->choices();
  value = *found;
  return success();
}

} // namespace

void AscendDialect::initialize() {
  addTypes<VectorType, MaskType>();
  addOperations<
#define GET_OP_LIST
#include "ascend.op-defs.inc"
      >();
}

Operation *AscendDialect::materializeConstant(OpBuilder &builder, Attribute value, Type type,
                                              Location location) {
  return builder.create<ConstantOp>(location, type, cast<IntegerAttr>(value));
}

Type registerType(MLIRContext *context, isa::RegisterFile file) {
  if (file == isa::RegisterFile::Scalar)
    return IntegerType::get(context, 64);
  return file == isa::RegisterFile::Vector ? Type(VectorType::get(context))
                                           : Type(MaskType::get(context));
}

std::optional<int64_t> constantOf(Value value) {
  if (auto constant = value.getDefiningOp<ConstantOp>())
    return constant.getValueAttr().getInt();
  return std::nullopt;
}

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValueAttr(); }

LogicalResult InstructionOp::fold(FoldAdaptor, SmallVectorImpl<OpFoldResult> &results) {
  Opcode opcode = getOpcode();
  if (!isa::isArithmetic(opcode))
    return failure();
  // These instructions list their fixed operands first.
  SmallVector<int64_t, 4> values(getFixed());
  for (Value input : getInputs())
    if (std::optional<int64_t> constant = constantOf(input))
      values.push_back(*constant);

  OpFoldResult folded;
  if (values.size() == getFixed().size() + getInputs().size()) {
    if (std::optional<int64_t> value = isa::evaluate(opcode, values.data()))
      folded = Builder(getContext()).getI64IntegerAttr(*value);
  } else if (opcode == Opcode::Select) {
    if (std::optional<int64_t> condition = constantOf(getInputs()[0]))
      folded = getInputs()[*condition != 0 ? 1 : 2];
  } else if (getInputs().size() == 2 && opcode != Opcode::Cmp &&
             !isa::isFloat(static_cast<isa::DType>(values[0]))) {
    folded = foldIntegerIdentity(*this);
  }
  if (!folded)
    return failure();
  results.push_back(folded);
  return success();
}

void InstructionOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  if (getInfo().unit != isa::Unit::PURE && getInfo().unit != isa::Unit::LANES) {
    effects.emplace_back(MemoryEffects::Read::get());
    effects.emplace_back(MemoryEffects::Write::get());
  }
}

Speculation::Speculatability InstructionOp::getSpeculatability() {
  bool divides = getOpcode() == Opcode::Div || getOpcode() == Opcode::Rem;
  bool mayFault = divides && constantOf(getInputs()[1]).value_or(0) == 0;
  return mayFault ? Speculation::NotSpeculatable : Speculation::Speculatable;
}

LogicalResult InstructionOp::verify() {
  if (getCode() >= isa::instructionTable().size() || getInfo().unit == isa::Unit::CONTROL)
    return emitOpError("names no instruction that can stand alone");
  SmallVector<Type> inputs, results;
  size_t fixed = 0;
  for (const isa::OperandInfo &operand : getInfo().operands) {
    Type type = registerType(getContext(), operand.registerFile());
    if (operand.kind == isa::OperandKind::Rest) {
      inputs.resize(std::max(inputs.size(), getInputs().size()), type);
    } else if (!operand.isFixed()) {
      (operand.isResult() ? results : inputs).push_back(type);
    } else {
      if (fixed < getFixed().size() && operand.values &&
          static_cast<size_t>(getFixed()[fixed]) >= operand.values->values.size())
        return emitOpError("has an unknown ") << StringRef(operand.name);
      ++fixed;
    }
  }
  if (fixed != getFixed().size() || getInputs().getTypes() != inputs || getResultTypes() != results)
    return emitOpError("does not match the operands of ") << StringRef(getInfo().mnemonic);
  return success();
}

void InstructionOp::print(OpAsmPrinter &printer) {
  printer << ' ' << StringRef(getInfo().mnemonic);
  ArrayRef<int64_t> fixed = getFixed();
  OperandRange inputs = getInputs();
  StringRef separator = " ";
  for (const isa::OperandInfo &operand : getInfo().operands) {
    if (operand.isResult())
      continue;
    printer << std::exchange(separator, ", ") << StringRef(operand.name) << " = ";
    if (operand.kind == isa::OperandKind::Rest) {
      printer << '(' << inputs << ')';
    } else if (!operand.isFixed()) {
      printer << inputs.front();
      inputs = inputs.drop_front();
    } else {
      printer << (operand.values ? std::string(operand.values->values[fixed.front()])
                                 : std::to_string(fixed.front()));
      fixed = fixed.drop_front();
    }
  }
  printer.printOptionalAttrDict((*this)->getDiscardableAttrDictionary().getValue());
}

ParseResult InstructionOp::parse(OpAsmParser &parser, OperationState &state) {
  StringRef mnemonic;
  if (parser.parseKeyword(&mnemonic))
    return failure();
  std::optional<Opcode> opcode = isa::findOpcode(mnemonic);
  if (!opcode)
    return parser.emitError(parser.getNameLoc(), "unknown instruction '") << mnemonic << "'";
  SmallVector<int64_t> fixed;
  bool first = true;
  for (const isa::OperandInfo &operand : isa::infoOf(*opcode).operands) {
    Type type = registerType(parser.getContext(), operand.registerFile());
    if (operand.isResult()) {
      state.addTypes(type);
      continue;
    }
    if ((!std::exchange(first, false) && parser.parseComma()) ||
        parser.parseKeyword(StringRef(operand.name)) || parser.parseEqual())
      return failure();
    SmallVector<OpAsmParser::UnresolvedOperand> values;
    ParseResult parsed = operand.isFixed() ? parseFixed(parser, operand, fixed.emplace_back())
                         : operand.kind == isa::OperandKind::Rest
                             ? parser.parseOperandList(values, AsmParser::Delimiter::Paren)
                             : parser.parseOperand(values.emplace_back());
    if (parsed || parser.resolveOperands(values, type, state.operands))
      return failure();
  }
  auto &properties = state.getOrAddProperties<Properties>();
  properties.code = parser.getBuilder().getI32IntegerAttr(static_cast<int32_t>(*opcode));
  properties.fixed = parser.getBuilder().getDenseI64ArrayAttr(fixed);
  return parser.parseOptionalAttrDict(state.attributes);
}

} // namespace tlasim::ascend
