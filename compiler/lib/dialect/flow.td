// Structured control flow, shared by the tla and ascend dialects. Upstream's scf cannot step
// backwards, and its folders would bring in a second scalar arithmetic beside the chip's.

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Flow_Dialect : Dialect {
  let name = "flow";
  let cppNamespace = "::tlasim::flow";
}

class Flow_Op<string mnemonic, list<Trait> traits = []> : Op<Flow_Dialect, mnemonic, traits>;

class Flow_RegionOp<string mnemonic, list<Trait> traits = []> : Flow_Op<mnemonic,
    traits # [SingleBlockImplicitTerminator<"YieldOp">, RecursiveMemoryEffects]> {
  let results = (outs Variadic<AnyType>:$results);
  let hasRegionVerifier = 1;
}

def Flow_IfOp : Flow_RegionOp<"if", [NoRegionArguments]> {
  let summary = "runs one of two regions, and gives what that yields";
  let arguments = (ins AnyInteger:$condition);
  let regions = (region SizedRegion<1>:$thenRegion, SizedRegion<1>:$elseRegion);
  let assemblyFormat = [{
    $condition `:` type($condition) (`->` type($results)^)? $thenRegion `else` $elseRegion attr-dict
  }];
  let hasCanonicalizeMethod = 1;
}

def Flow_ForOp : Flow_RegionOp<"for", [AllTypesMatch<["start", "stop", "step"]>]> {
  let summary = "loops over Python's range; the block takes the index and then the carried values";
  let arguments = (ins AnyInteger:$start, AnyInteger:$stop, AnyInteger:$step,
                       Variadic<AnyType>:$initial);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $start `to` $stop `step` $step `:` type($start)
    (`carry` `(` $initial^ `:` type($initial) `)` `->` type($results))? $region attr-dict
  }];
}

def Flow_LoopOp : Flow_RegionOp<"loop"> {
  let summary = "repeats until its flow.while fails, and gives the carried values of that round";
  let arguments = (ins Variadic<AnyType>:$initial);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`carry` `(` $initial^ `:` type($initial) `)` `->` type($results))? $region attr-dict
  }];
}

def Flow_WhileOp : Flow_Op<"while", [HasParent<"LoopOp">]> {
  let summary = "leaves the loop unless the condition holds";
  let arguments = (ins AnyInteger:$condition);
  let assemblyFormat = "$condition `:` type($condition) attr-dict";
}

def Flow_YieldOp : Flow_Op<"yield", [Pure, Terminator, ParentOneOf<["IfOp", "ForOp", "LoopOp"]>]> {
  let arguments = (ins Variadic<AnyType>:$values);
  let builders = [OpBuilder<(ins), "build($_builder, $_state, ::mlir::ValueRange());">];
  let assemblyFormat = "($values^ `:` type($values))? attr-dict";
}
