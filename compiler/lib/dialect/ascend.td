// The chip's instructions over SSA values. isa/instructions.def declares them, so that one
// operation serves for all.

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Ascend_Dialect : Dialect {
  let name = "ascend";
  let cppNamespace = "::tlasim::ascend";
  let useDefaultTypePrinterParser = 1;
  let hasConstantMaterializer = 1;
  let dependentDialects = ["::tlasim::flow::FlowDialect"];
}

// A scalar register is an i64.
def Ascend_Vector : TypeDef<Ascend_Dialect, "Vector"> { let mnemonic = "vector"; }
def Ascend_Mask : TypeDef<Ascend_Dialect, "Mask"> { let mnemonic = "mask"; }

class Ascend_Op<string mnemonic, list<Trait> traits = []> : Op<Ascend_Dialect, mnemonic, traits>;

def Ascend_KernelOp : Ascend_Op<"kernel", [IsolatedFromAbove, SingleBlock, NoTerminator, NoRegionArguments]> {
  let summary = "the tables of an isa::Kernel, as operations, and its functions";
  let arguments = (ins StrAttr:$name, OptionalAttr<DenseI64ArrayAttr>:$cluster_dims,
                       OptionalAttr<StrAttr>:$prelude);
  let builders = [OpBuilder<(ins "::llvm::StringRef":$name),
                            "build($_builder, $_state, name, nullptr, nullptr);">];
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$name attr-dict-with-keyword $region";
}

class Ascend_Entry<string mnemonic, dag fields> : Ascend_Op<mnemonic, [HasParent<"KernelOp">]> {
  let arguments = fields;
  let assemblyFormat = "$name attr-dict";
}

def Ascend_ArgumentOp : Ascend_Entry<"argument",
    (ins StrAttr:$name, TypeAttr:$type, UnitAttr:$read_only, DictionaryAttr:$sample)>;
def Ascend_AllocationOp : Ascend_Entry<"allocation", (ins StrAttr:$name, StrAttr:$memory,
    I64Attr:$bytes, I64Attr:$alignment, UnitAttr:$sized_at_launch, OptionalAttr<I64Attr>:$address)>;
def Ascend_LifetimeOp : Ascend_Op<"lifetime", [HasParent<"KernelOp">]> {
  let summary = "the steps between which an allocation holds data; its location fuses their two lines";
  let arguments = (ins StrAttr:$name, I64Attr:$allocation, I64Attr:$first, I64Attr:$last);
  let assemblyFormat = "$name `from` $first `to` $last attr-dict";
}
def Ascend_SyncNameOp : Ascend_Entry<"sync_name", (ins StrAttr:$name, TypeAttr:$type, I64Attr:$id)>;
def Ascend_TextOp : Ascend_Entry<"text", (ins StrAttr:$name)>;

def Ascend_FunctionOp : Ascend_Op<"function", [HasParent<"KernelOp">, IsolatedFromAbove, SingleBlock, NoTerminator]> {
  let summary = "`kind` is an isa::FunctionKind";
  let arguments = (ins StrAttr:$name, StrAttr:$kind);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$name attr-dict-with-keyword $region";
}

def Ascend_InlineFunctionOp : Ascend_Op<"inline_function", [SingleBlock, NoTerminator, NoRegionArguments]> {
  let summary = "a vector function that still stands in its caller, and uses its values";
  let arguments = (ins OptionalAttr<DenseI64ArrayAttr>:$threads);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "attr-dict-with-keyword $region";
}

def Ascend_ConstantOp : Ascend_Op<"constant", [Pure, ConstantLike]> {
  let summary = "an immediate";
  let arguments = (ins I64Attr:$value);
  let results = (outs I64:$result);
  let assemblyFormat = "$value attr-dict";
  let hasFolder = 1;
}

def Ascend_AllLanesOp : Ascend_Op<"all_lanes", [Pure]> {
  let summary = "the mask of an instruction that names none";
  let results = (outs Ascend_Mask:$result);
  let assemblyFormat = "attr-dict `:` qualified(type($result))";
}

def Ascend_InstructionOp : Ascend_Op<"do", [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
                                            DeclareOpInterfaceMethods<ConditionallySpeculatable>]> {
  let summary = "one instruction";
  let description = [{
    `inputs` are its run-time operands and `fixed` all others, each in the table's order. The text
    form names them, as in `%sum = ascend.do add type = i32, a = %x, b = %y`.
  }];
  let arguments = (ins I32Attr:$code, DenseI64ArrayAttr:$fixed, Variadic<AnyType>:$inputs);
  let results = (outs Variadic<AnyType>:$results);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let hasFolder = 1;
  let extraClassDeclaration = [{
    isa::Opcode getOpcode() { return static_cast<isa::Opcode>(getCode()); }
    const isa::OpcodeInfo &getInfo() { return isa::infoOf(getOpcode()); }
  }];
}
