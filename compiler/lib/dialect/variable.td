// Scalar registers that keep a value across any control flow. Passes that run late use them for
// state that every branch and loop would otherwise have to carry.

include "mlir/IR/OpBase.td"

def Variable_Dialect : Dialect {
  let name = "variable";
  let cppNamespace = "::tlasim::variable";
}

def Variable_GetOp : Op<Variable_Dialect, "get"> {
  let summary = "the value last set under this name in the function, or zero";
  let arguments = (ins StrAttr:$name);
  let results = (outs I64:$result);
  let assemblyFormat = "$name attr-dict";
}

def Variable_SetOp : Op<Variable_Dialect, "set"> {
  let arguments = (ins StrAttr:$name, I64:$value);
  let assemblyFormat = "$name `=` $value attr-dict";
}
