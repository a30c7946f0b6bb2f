// The tla dialect's types, attributes and families of operations.

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tla_Dialect : Dialect {
  let name = "tla";
  let summary = "a kernel as its author wrote it: tensors, tiles, named flags and register values";
  let cppNamespace = "::tlasim::tla";
  let useDefaultTypePrinterParser = 1;
  let dependentDialects = ["::tlasim::flow::FlowDialect"];
}

// Scalars are builtin types, of which the signless ones are signed. The other types spell their
// parameters as isa/types.h does.

class IsaEnumParameter<string name> : TypeParameter<"::tlasim::isa::" # name, name> {
  let parser = "::tlasim::tla::parseIsaEnum<::tlasim::isa::" # name # ">($_parser)";
  let printer = "$_printer << ::tlasim::nameOf($_self)";
}

class NumbersParameter : ArrayRefParameter<"int64_t"> {
  let parser = "::tlasim::tla::parseNumbers($_parser)";
  let printer = "::tlasim::tla::printNumbers($_printer, $_self)";
}

class Tla_Type<string name, string typeMnemonic, string what> : TypeDef<Tla_Dialect, name> {
  let mnemonic = typeMnemonic;
  let summary = what;
}

def Tla_Pointer : Tla_Type<"Pointer", "ptr", "a pointer"> {
  let parameters = (ins IsaEnumParameter<"DType">:$dtype, IsaEnumParameter<"Memory">:$memory);
  let assemblyFormat = "`<` $dtype `,` $memory `>`";
}

def Tla_Tensor : Tla_Type<"Tensor", "tensor", "a tensor"> {
  let description = "A pointer and an isa::Layout, whose numbers are `?` if known only at run time.";
  let parameters = (ins IsaEnumParameter<"DType">:$dtype, IsaEnumParameter<"Memory">:$memory,
                        IsaEnumParameter<"LayoutTag">:$tag, NumbersParameter<>:$shape,
                        NumbersParameter<>:$stride, NumbersParameter<>:$origin,
                        NumbersParameter<>:$coord);
  let assemblyFormat = [{
    `<` $dtype `,` $memory `,` $tag `,` `shape` $shape `,` `stride` $stride `,`
    `origin` $origin `,` `coord` $coord `>`
  }];
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    static TensorType of(::mlir::MLIRContext *context, isa::DType dtype, isa::Memory memory,
                         const isa::Layout &layout);
    isa::Layout getLayout() const;
    size_t getRank() const { return getOrigin().size(); }
  }];
}

def Tla_Vector : Tla_Type<"Vector", "vector", "a vector register"> {
  let parameters = (ins IsaEnumParameter<"DType">:$dtype);
  let assemblyFormat = "`<` $dtype `>`";
}

def Tla_Mask : Tla_Type<"Mask", "mask", "a mask"> {
  let parameters = (ins "int64_t":$lanes);
  let assemblyFormat = "`<` $lanes `>`";
}

def Tla_Flag : Tla_Type<"Flag", "flag", "a flag"> {
  let parameters = (ins IsaEnumParameter<"Pipe">:$from, IsaEnumParameter<"Pipe">:$to);
  let assemblyFormat = "`<` $from `,` $to `>`";
}

def Tla_CrossFlag : Tla_Type<"CrossFlag", "cross_flag", "a cross-core flag"> {
  let parameters = (ins "int64_t":$mode);
  let assemblyFormat = "`<` $mode `>`";
}

def Tla_Mutex : Tla_Type<"Mutex", "mutex", "a mutex">;
def Tla_Ring : Tla_Type<"Ring", "ring", "a ring from tla.cross_core_slot">;
def Tla_PrefetchContext : Tla_Type<"PrefetchContext", "prefetch_context", "a prefetch context">;
def Tla_AsyncEvent : Tla_Type<"AsyncEvent", "async_event", "a prefetch's event">;
def Tla_AsyncSession : Tla_Type<"AsyncSession", "async_session", "a prefetch session">;

def Tla_Scalar : Type<CPred<"::tlasim::tla::scalarDType($_self).has_value()">, "a scalar">;
def Tla_Index : AnyTypeOf<[AnyI8, AnyI16, AnyI32, AnyI64], "an integer">;
def Tla_Bool : AnyTypeOf<[I1], "a Bool">;

// A string that names a value of one of the instruction set's enumerations.
class IsaEnumAttr<string name> : StringBasedAttr<
    CPred<"::tlasim::tla::namesEnum<::tlasim::isa::" # name # ">($_self)">, "a value of " # name> {
  let returnType = "::tlasim::isa::" # name;
  let convertFromStorage = "*::tlasim::parseEnum<::tlasim::isa::" # name # ">($_self.getValue())";
  let constBuilderCall = "$_builder.getStringAttr(::tlasim::nameOf($0))";
}
class EnumOr<string name, string value>
    : DefaultValuedOptionalAttr<IsaEnumAttr<name>, "::tlasim::isa::" # name # "::" # value>;
def DTypeAttr : IsaEnumAttr<"DType">;
def PipeAttr : IsaEnumAttr<"Pipe">;
def Number : TypedSignlessIntegerAttrBase<I64, "int64_t", "an integer"> {
  let convertFromStorage = "$_self.getInt()";
}
class NumberOr<string value> : DefaultValuedOptionalAttr<Number, value>;
def Switch : DefaultValuedOptionalAttr<BoolAttr, "false">;

def Tla_Checked : OpInterface<"Checked"> {
  let description = [{
    An operation's rules, stated once: the builder runs them to learn the result types, and the
    verifier runs them again.
  }];
  let cppNamespace = "::tlasim::tla";
  let methods = [
    InterfaceMethod<"", "::llvm::LogicalResult", "check", (ins "::tlasim::tla::Types &":$results)>,
    InterfaceMethod<"", "::tlasim::tla::Scope", "getScope">,
  ];
  let verify = "return ::tlasim::tla::verifyChecked($_op);";
}

def Tla_Elementwise : OpInterface<"Elementwise"> {
  let description = [{
    Works on scalars, on registers, and on a register with a scalar. The instructions `add`, `vadd`,
    `vadds` and `padd` share the stem "add"; those that exist say what it accepts.
  }];
  let cppNamespace = "::tlasim::tla";
  let methods = [
    InterfaceMethod<"", "::llvm::StringRef", "getStem">,
    InterfaceMethod<"", "::mlir::Value", "getMask">,
  ];
}

// `scope` is where the operation may stand, and `rule` the body of check(). Without a rule,
// check() is written in C++.
class Tla_Op<string mnemonic, string scope, dag inputs, int resultCount, code rule = "",
             list<Trait> traits = []> : Op<Tla_Dialect, mnemonic, traits # [Tla_Checked]> {
  let arguments = inputs;
  let results = !cond(!eq(resultCount, 0): (outs), !eq(resultCount, 1): (outs AnyType:$result),
                      true: (outs AnyType:$first, AnyType:$second));
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
  code moreDeclarations = "";
  let extraClassDeclaration = "::llvm::LogicalResult check(Types &results)"
      # !if(!empty(rule), ";", "{" # rule # "; return ::mlir::success(); }")
      # "Scope getScope() { return Scope::" # scope # "; }" # moreDeclarations;
}

class Tla_PureOp<string mnemonic, string scope, dag inputs, int resultCount = 1, code rule = "">
    : Tla_Op<mnemonic, scope, inputs, resultCount, rule, [Pure]>;

class Tla_Action<string mnemonic, string scope, dag inputs, code rule = "">
    : Tla_Op<mnemonic, scope, inputs, 0, rule>;

class Tla_RegionOp<string mnemonic, string scope, dag inputs, code rule = "">
    : Tla_Op<mnemonic, scope, inputs, 0, rule, [SingleBlock, NoTerminator, NoRegionArguments]> {
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "attr-dict-with-keyword $region";
}

class Tla_ElementwiseOp<string mnemonic, string stem, dag inputs>
    : Tla_Op<mnemonic, "Anywhere", !con(inputs, (ins Optional<Tla_Mask>:$mask)), 1,
             "return checkElementwise(*this, results)", [Pure, Tla_Elementwise]> {
  let moreDeclarations = "::llvm::StringRef getStem() { return \"" # stem # "\"; }";
}

def Tla_Operand : AnyTypeOf<[Tla_Scalar, Tla_Vector, Tla_Mask], "a scalar or a register">;
class Tla_Unary<string mnemonic, string stem = mnemonic>
    : Tla_ElementwiseOp<mnemonic, stem, (ins Tla_Operand:$a)>;
class Tla_Binary<string mnemonic, string stem = mnemonic>
    : Tla_ElementwiseOp<mnemonic, stem, (ins Tla_Operand:$a, Tla_Operand:$b)>;
