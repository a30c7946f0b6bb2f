// The operations of the tla dialect. Most bear the name of the Python call that makes them.

include "tla_base.td"

// Structure

def Tla_KernelOp : Op<Tla_Dialect, "kernel", [IsolatedFromAbove, SingleBlock, NoTerminator]> {
  let summary = "a kernel, whose block takes its tensors and scalars";
  let description = [{
    `arguments` has a dictionary for each: its `name`, and what it was compiled with: `sample_type`,
    `sample_shape` and `sample_data`, as in isa::Argument.
  }];
  let arguments = (ins StrAttr:$name, OptionalAttr<DictArrayAttr>:$arguments, Switch:$auto_sync);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$name attr-dict-with-keyword $region";
  let hasVerifier = 1;
}

def Tla_LaunchOp : Tla_Action<"launch", "Kernel", (ins I64:$x, I64:$y, I64:$z,
    OptionalAttr<DenseI64ArrayAttr>:$cluster_dims, OptionalAttr<StrAttr>:$prelude)> {
  let summary = "the grid of tla.Kernel, whose extents depend on the arguments alone";
}

def Tla_CubeOp : Tla_RegionOp<"cube", "Kernel", (ins), ";">;
def Tla_VectorOp : Tla_RegionOp<"vector", "Kernel", (ins), ";">;

def Tla_VecFuncOp : Tla_RegionOp<"vec_func", "Vector", (ins OptionalAttr<DenseI64ArrayAttr>:$threads)> {
  let summary = "a vector function: SIMT on `threads` (x, y, z) if given, else SIMD";
}

def Tla_MutexGuardOp : Tla_RegionOp<"mutex_guard", "Core", (ins Variadic<Tla_Mutex>:$mutexes), ";"> {
  let summary = "holds the mutexes on the one pipe that its body uses";
  let assemblyFormat = "$mutexes `:` type($mutexes) attr-dict-with-keyword $region";
  let hasRegionVerifier = 1;
}

// Scalars and elementwise operations. Nothing promotes: operands share one element type, except
// that any integer can count a shift.

def Tla_ConstantOp : Tla_PureOp<"constant", "Anywhere", (ins DTypeAttr:$dtype, Number:$bits)> {
  let summary = "a scalar, given as a register holds it";
}

def Tla_AddOp : Tla_Binary<"add">;
def Tla_SubOp : Tla_Binary<"sub">;
def Tla_MulOp : Tla_Binary<"mul">;
def Tla_DivOp : Tla_Binary<"div">;
def Tla_RemOp : Tla_Binary<"rem">;
def Tla_PowOp : Tla_Binary<"pow">;
def Tla_MinOp : Tla_Binary<"min">;
def Tla_MaxOp : Tla_Binary<"max">;
def Tla_AndOp : Tla_Binary<"bitwise_and", "and">;
def Tla_OrOp : Tla_Binary<"bitwise_or", "or">;
def Tla_XorOp : Tla_Binary<"bitwise_xor", "xor">;
def Tla_ShiftLeftOp : Tla_Binary<"shift_left", "shl">;
def Tla_ShiftRightOp : Tla_Binary<"shift_right", "shr">;
def Tla_NegOp : Tla_Unary<"neg">;
def Tla_AbsOp : Tla_Unary<"abs">;
def Tla_NotOp : Tla_Unary<"bitwise_not", "not">;
def Tla_ExpOp : Tla_Unary<"exp">;
def Tla_LogOp : Tla_Unary<"log">;
def Tla_SqrtOp : Tla_Unary<"sqrt">;

def Tla_CmpOp : Tla_PureOp<"cmp", "Anywhere", (ins Tla_Operand:$a, Tla_Operand:$b,
    Optional<Tla_Mask>:$mask, IsaEnumAttr<"Comparison">:$test)> {
  let summary = "a Bool from two scalars, or a mask from a register and a register or scalar";
}

def Tla_WhereOp : Tla_PureOp<"where", "Anywhere",
    (ins AnyTypeOf<[I1, Tla_Mask], "a Bool or a mask">:$condition, AnyType:$a, AnyType:$b)> {
  let summary = "chooses between two scalars by a Bool, or between lanes by a mask";
}

def Tla_ConvertOp : Tla_PureOp<"convert", "Anywhere", (ins Tla_Scalar:$value, DTypeAttr:$dtype)>;
def Tla_BitcastOp : Tla_PureOp<"bitcast", "Anywhere", (ins Tla_Scalar:$value, DTypeAttr:$dtype)>;

defvar givesInt32 = "results.push_back(scalarType(getContext(), isa::DType::i32))";
def Tla_BlockIdxOp : Tla_PureOp<"block_idx", "Anywhere", (ins), 1, givesInt32>;
def Tla_BlockNumOp : Tla_PureOp<"block_num", "Anywhere", (ins), 1, givesInt32>;
def Tla_SubBlockIdxOp : Tla_PureOp<"sub_block_idx", "Anywhere", (ins), 1, givesInt32>;
def Tla_ThreadIdxOp : Tla_PureOp<"thread_idx", "Simt",
    (ins ConfinedAttr<Number, [IntNonNegative, IntMaxValue<2>]>:$axis), 1, givesInt32>;

// Pointers and tensors

def Tla_AllocateOp : Tla_Op<"allocate", "Anywhere", (ins StrAttr:$name, DTypeAttr:$dtype,
    IsaEnumAttr<"Memory">:$memory, Number:$count, Number:$alignment, Switch:$sized_at_launch), 1> {
  let summary = "`count` elements on chip, or the UB that the launch asks for";
}

def Tla_MakePtrOp : Tla_PureOp<"make_ptr", "Anywhere",
    (ins Tla_Index:$address, DTypeAttr:$dtype, IsaEnumAttr<"Memory">:$memory), 1,
    "results.push_back(PointerType::get(getContext(), getDtype(), getMemory()))">;
def Tla_RecastPtrOp : Tla_PureOp<"recast_ptr", "Anywhere", (ins Tla_Pointer:$pointer, DTypeAttr:$dtype), 1,
    "results.push_back(PointerType::get(getContext(), getDtype(), getPointer().getType().getMemory()))">;
def Tla_PtrAddOp : Tla_PureOp<"ptr_add", "Anywhere", (ins Tla_Pointer:$pointer, Tla_Index:$elements), 1,
    "results.push_back(getPointer().getType())">;

def Tla_TensorPtrOp : Tla_PureOp<"tensor_ptr", "Anywhere", (ins Tla_Tensor:$tensor)> {
  let summary = "the pointer that the tensor's coord counts from";
}

def Tla_ExtentOp : Tla_PureOp<"extent", "Anywhere", (ins Tla_Tensor:$tensor, IsaEnumAttr<"LayoutField">:$field, Number:$index)> {
  let summary = "one number of the layout's shape, stride, origin or coord, as an Int32";
}

def Tla_MakeTensorOp : Tla_PureOp<"make_tensor", "Anywhere",
    (ins Tla_Pointer:$pointer, Variadic<Tla_Index>:$numbers, IsaEnumAttr<"LayoutTag">:$tag)> {
  let summary = "`numbers` are the flat shape, stride, origin and coord";
}

def Tla_MakePackedTensorOp : Tla_PureOp<"make_layout_with_tag", "Anywhere", (ins Tla_Pointer:$pointer,
    Variadic<Tla_Index>:$numbers, IsaEnumAttr<"LayoutTag">:$tag, DTypeAttr:$dtype)> {
  let summary = "a tensor in the packed layout for `dtype`; `numbers` are the origin and the coord";
}

def Tla_MakeTensorLikeOp : Tla_PureOp<"make_tensor_like", "Anywhere",
    (ins Tla_Pointer:$pointer, Tla_Tensor:$like, OptionalAttr<IsaEnumAttr<"LayoutTag">>:$tag)>;

def Tla_TileViewOp : Tla_PureOp<"tile_view", "Anywhere", (ins Tla_Tensor:$source, Variadic<Tla_Index>:$numbers)> {
  let summary = "`numbers` are the tile's extent, and then its position counted in tiles";
}

def Tla_GetTileOp : Tla_PureOp<"get_tile", "Anywhere", (ins Tla_Tensor:$source, Variadic<Tla_Index>:$numbers)> {
  let summary = "`numbers` are the tile's extent, and then its position counted in elements";
}

def Tla_RelaxOp : Tla_PureOp<"relax", "Anywhere", (ins Tla_Tensor:$source, TypeAttrOf<Tla_Tensor>:$to)> {
  let summary = "the same tensor with fewer numbers in its type, so that branches can agree";
}

// Memory and cube

def Tla_CopyOp : Tla_Action<"copy", "Core", (ins Tla_Tensor:$dst, Tla_Tensor:$src,
    Optional<AnyTypeOf<[Tla_Tensor, F32], "a tensor or a Float32">>:$scale, NumberOr<"0">:$unit_flag,
    Switch:$relu, EnumOr<"UbTarget", "aiv0">:$target, EnumOr<"Atomic", "none">:$atomic)> {
  let summary = "`scale` is the MX scale tile on the way to L0A or L0B, and quantises out of L0C";
}

def Tla_FillOp : Tla_Action<"fill", "Cube", (ins Tla_Tensor:$tensor, Number:$bits)> {
  let summary = "fills the whole 32-byte blocks of an L1 tile with one element";
}

defvar mmadInputs = (ins Tla_Tensor:$acc, Tla_Tensor:$lhs, Tla_Tensor:$rhs, Tla_Bool:$init,
                         Tla_Index:$unit_flag, Switch:$n_first);
def Tla_MmadOp : Tla_Action<"mmad", "Cube", !con(mmadInputs, (ins EnumOr<"Hf32", "off">:$hf32))>;
def Tla_MmadMxOp : Tla_Action<"mmad_mx", "Cube", mmadInputs>;

def Tla_ScalarLoadOp : Tla_Op<"scalar_load", "Anywhere",
    (ins Tla_Tensor:$tensor, Variadic<Tla_Index>:$indices), 1>;
def Tla_ScalarStoreOp : Tla_Action<"scalar_store", "Anywhere",
    (ins Tla_Tensor:$tensor, Tla_Scalar:$value, Variadic<Tla_Index>:$indices)>;

def Tla_PrintOp : Tla_Action<"print", "CoreOrFunction", (ins Variadic<Tla_Scalar>:$values, StrAttr:$format)> {
  let summary = "each `{}` of the format takes a value; `{{` and `}}` are braces";
}
def Tla_CallExternOp : Tla_Action<"call_extern", "Core",
    (ins Variadic<AnyTypeOf<[Tla_Scalar, Tla_Pointer], "a scalar or a pointer">>:$arguments, StrAttr:$symbol), "(void)0"> {
  let summary = "calls a hand-written function, which may read and write through every pointer";
}
def Tla_PrintTensorOp : Tla_Action<"print_tensor", "Core", (ins Tla_Tensor:$tensor, Optional<Tla_Index>:$length)>;
def Tla_ProbeOp : Tla_Action<"probe", "Anywhere", (ins AnyTypeOf<[Tla_Scalar, Tla_Vector, Tla_Mask, Tla_Tensor],
    "a scalar, a register or a tensor">:$value, Variadic<Tla_Index>:$loops, StrAttr:$text)> {
  let summary = "records the value of a watched line; `text` is that of an isa::Probe";
}

// Synchronisation. Flags, cross flags and mutexes of one name are one.

def Tla_FlagOp : Tla_PureOp<"flag", "Anywhere", (ins StrAttr:$name, PipeAttr:$from, PipeAttr:$to)>;
def Tla_CrossFlagOp : Tla_PureOp<"cross_flag", "Anywhere", (ins StrAttr:$name, Number:$mode)>;
def Tla_MutexOp : Tla_PureOp<"mutex", "Anywhere", (ins StrAttr:$name, NumberOr<"-1">:$id)>;

def Tla_SetFlagOp : Tla_Action<"set_flag", "Core", (ins Tla_Flag:$flag), "return checkFlagUse(*this)">;
def Tla_WaitFlagOp : Tla_Action<"wait_flag", "Core", (ins Tla_Flag:$flag), "return checkFlagUse(*this)">;
def Tla_PipeBarrierOp : Tla_Action<"pipe_barrier", "Anywhere", (ins PipeAttr:$pipe)>;

class Tla_MutexUse<string mnemonic> : Tla_Action<mnemonic, "Core", (ins Tla_Mutex:$mutex, PipeAttr:$pipe),
    "return checkMutexUse(*this, getPipe())">;
def Tla_MutexLockOp : Tla_MutexUse<"mutex_lock">;
def Tla_MutexUnlockOp : Tla_MutexUse<"mutex_unlock">;

class Tla_CrossFlagUse<string mnemonic> : Tla_Action<mnemonic, "Core",
    (ins Tla_CrossFlag:$flag, PipeAttr:$pipe, OptionalAttr<Number>:$aiv_id),
    "return checkCrossFlagUse(*this, getPipe(), getAivId())">;
def Tla_CrossSetOp : Tla_CrossFlagUse<"cross_core_set_flag">;
def Tla_CrossWaitOp : Tla_CrossFlagUse<"cross_core_wait_flag">;

def Tla_SyncThreadsOp : Tla_Action<"sync_threads", "Simt", (ins), ";">;
def Tla_LocalMemBarOp : Tla_Action<"local_mem_bar", "Simd",
    (ins IsaEnumAttr<"AccessClass">:$earlier, IsaEnumAttr<"AccessClass">:$later)>;

// Rings. A slot is handed to the other side after the last use of its tensor.

def Tla_RingOp : Tla_Op<"cross_core_slot", "Anywhere", (ins StrAttr:$name, DTypeAttr:$dtype,
    Number:$rows, Number:$columns, Number:$slot_num, StrAttr:$split), 1> {
  let summary = "`split` is rows, columns or none: how the two vector cores share a tile";
}

class Tla_RingUse<string mnemonic> : Tla_Op<mnemonic, "Core", (ins Tla_Ring:$ring), 1>;
def Tla_RingPushOp : Tla_RingUse<"push"> { let summary = "the next slot, once it is free"; }
def Tla_RingPopOp : Tla_RingUse<"pop"> { let summary = "the oldest slot, once it is full"; }

def Tla_TakeTurnOp : Tla_Op<"take_turn", "Core",
    (ins StrAttr:$counter, ConfinedAttr<Number, [IntPositive]>:$period), 1, givesInt32> {
  let summary = "how often this core has taken a turn of this counter before, modulo the period";
}

// Prefetch

def Tla_PrefetchContextOp : Tla_Op<"prefetch.make_context", "Anywhere", (ins), 1,
    "results.push_back(PrefetchContextType::get(getContext()))">;
def Tla_PrefetchSessionOp : Tla_PureOp<"prefetch.session", "Anywhere", (ins Tla_PrefetchContext:$owner), 1,
    "results.push_back(AsyncSessionType::get(getContext()))">;
def Tla_PrefetchOp : Tla_Op<"prefetch.async_prefetch", "Vector", (ins Tla_Tensor:$src, Tla_PrefetchContext:$owner), 1>;
def Tla_PrefetchWaitOp : Tla_Action<"prefetch.wait", "Vector", (ins Tla_AsyncEvent:$event, Tla_AsyncSession:$session)>;

// Registers. `bits`, where given, is the element width that the distribution's name promises.

def Tla_LoadOp : Tla_Op<"load", "Simd",
    (ins Tla_Tensor:$tensor, EnumOr<"LoadDist", "norm">:$dist, OptionalAttr<Number>:$bits), 1>;
def Tla_LoadPairOp : Tla_Op<"load_pair", "Simd", (ins Tla_Tensor:$tensor, OptionalAttr<Number>:$bits), 2>;
def Tla_LoadMaskOp : Tla_Op<"load_mask", "Simd", (ins Tla_Tensor:$tensor), 1>;
def Tla_LoadBlocksOp : Tla_Op<"load_blocks", "Simd", (ins Tla_Tensor:$tensor, Tla_Index:$stride, Tla_Index:$skip), 1> {
  let summary = "8 blocks, `stride` blocks apart, from `skip` blocks past the tile's start";
}
def Tla_GatherOp : Tla_Op<"gather", "Simd", (ins Tla_Tensor:$tensor, Tla_Vector:$indices, Optional<Tla_Mask>:$mask), 1>;

def Tla_StoreOp : Tla_Action<"store", "Simd", (ins Tla_Tensor:$tensor, Tla_Vector:$value,
    Optional<Tla_Mask>:$mask, EnumOr<"StoreDist", "norm">:$dist, OptionalAttr<Number>:$bits)> {
  let summary = "without a mask, writes only the tile's valid elements";
}
def Tla_StoreBlocksOp : Tla_Action<"store_blocks", "Simd",
    (ins Tla_Tensor:$tensor, Tla_Vector:$value, Tla_Index:$stride, Optional<Tla_Mask>:$mask)>;
def Tla_StoreMaskOp : Tla_Action<"store_mask", "Simd", (ins Tla_Tensor:$tensor, Tla_Mask:$value)>;

def Tla_FullOp : Tla_PureOp<"full", "Simd",
    (ins AnyTypeOf<[Tla_Scalar, Tla_Vector], "a scalar or a register">:$value, Optional<Tla_Mask>:$mask)> {
  let summary = "a scalar, or lane 0 of a register, in every lane";
}
def Tla_ArangeOp : Tla_PureOp<"arange", "Simd", (ins Tla_Scalar:$base, Switch:$descending)>;

def Tla_CastOp : Tla_PureOp<"cast", "Simd", (ins Tla_Vector:$value, Optional<Tla_Mask>:$mask,
    DTypeAttr:$dtype, EnumOr<"Rounding", "round">:$rounding, Switch:$saturate, NumberOr<"0">:$slot)>;

def Tla_ReduceOp : Tla_PureOp<"reduce", "Simd", (ins Tla_Vector:$value, Optional<Tla_Mask>:$mask, StrAttr:$kind)> {
  let summary = "`kind` is add, max or min";
}
def Tla_SqueezeOp : Tla_PureOp<"squeeze", "Simd", (ins Tla_Vector:$value, Tla_Mask:$mask)>;

class Tla_PairOp<string mnemonic>
    : Tla_PureOp<mnemonic, "Simd", (ins Tla_Vector:$a, Tla_Vector:$b), 2, "return checkPair(*this, results)">;
def Tla_InterleaveOp : Tla_PairOp<"interleave">;
def Tla_DeinterleaveOp : Tla_PairOp<"deinterleave">;

def Tla_CreateMaskOp : Tla_PureOp<"create_mask", "Simd", (ins DTypeAttr:$dtype, IsaEnumAttr<"MaskPattern">:$pattern)>;
def Tla_UpdateMaskOp : Tla_PureOp<"update_mask", "Simd", (ins Tla_Index:$count, DTypeAttr:$dtype), 2> {
  let summary = "the mask of the first `count` lanes, and the Int32 count that is left";
}
