// Two buffers that are used one after the other, with nothing to order them.
// RUN: tla-compile %s -o %t.bin --verify roundtrip --dump-passes | FileCheck %s --check-prefix=LINEAR --implicit-check-not="address ="
// RUN: tla-objdump %t.bin --memory-map | FileCheck %s --check-prefix=APART
// RUN: tla-compile %s -o %t.bin --planner packed --verify none
// RUN: tla-objdump %t.bin --memory-map | FileCheck %s --check-prefix=APART
// RUN: tla-compile %s -o %t.bin --planner reuse --verify roundtrip --dump-passes | FileCheck %s --check-prefix=REUSE
// RUN: tla-objdump %t.bin --memory-map | FileCheck %s --check-prefix=SHARED
// RUN: tla-opt %s --annotate | FileCheck %s --check-prefix=NOTES

// NOTES: tla.copy {{.*}} {pipe = "MTE2", tiles = [{access = "write", allocation = "a", compact = "null", layout = "RowMajor", memory = "ub", valid_shape = "64"}, {access = "read", allocation = "arg0",
// NOTES: tla.wait_flag {{.*}} {pipe = "MTE3"}

// LINEAR-LABEL: // after tla-to-ascend
// LINEAR: copy_gm2ub {{.*}} {pipe = "MTE2", tiles = [{access = "write", allocation = "a",
// LINEAR: copy_ub2gm {{.*}} {pipe = "MTE3", tiles =
// LINEAR-LABEL: // after ascend-outline
// LINEAR: ascend.lifetime "a" from 1 to 2
// LINEAR: ascend.lifetime "b" from 3 to 3

// APART: ub 0 256 a 1-2 |##.|
// APART-NEXT: ub 256 256 b 3-3 |..#|

// REUSE-LABEL: // after ascend-share-memory
// REUSE: ascend.allocation "b" {address = 0
// REUSE: copy_ub2gm
// REUSE-NOT: copy_gm2ub
// REUSE: set_flag pipe = MTE3, to = MTE2
// REUSE: wait_flag pipe = MTE2, from = MTE3
// REUSE: set_flag pipe = MTE2, to = MTE3
// REUSE: wait_flag pipe = MTE3, from = MTE2
// REUSE-NEXT: copy_gm2ub

// SHARED: ub 0 256 a 1-2 |##.| {{.*}} shares bytes with b
// SHARED-NEXT: ub 0 256 b 3-3 |..#| {{.*}} shares bytes with a

!gm = !tla.tensor<f32, gm, RowMajor, shape [64], stride [1], origin [64], coord [0]>
!ub = !tla.tensor<f32, ub, RowMajor, shape [64], stride [1], origin [64], coord [0]>
tla.kernel "phases" {
^bb0(%x: !gm, %y: !gm):
  %a = tla.allocate {name = "a", dtype = "f32", memory = "ub", count = 64, alignment = 32} : () -> !tla.ptr<f32, ub>
  %b = tla.allocate {name = "b", dtype = "f32", memory = "ub", count = 64, alignment = 32} : () -> !tla.ptr<f32, ub>
  %first = tla.make_tensor_like %a, %x {tag = "RowMajor"} : (!tla.ptr<f32, ub>, !gm) -> !ub
  %second = tla.make_tensor_like %b, %x {tag = "RowMajor"} : (!tla.ptr<f32, ub>, !gm) -> !ub
  %loaded = tla.flag {name = "loaded", from = "MTE2", to = "MTE3"} : () -> !tla.flag<MTE2, MTE3>
  tla.vector {
    tla.copy %first, %x : (!ub, !gm) -> ()
    tla.set_flag %loaded : (!tla.flag<MTE2, MTE3>) -> ()
    tla.wait_flag %loaded : (!tla.flag<MTE2, MTE3>) -> ()
    tla.copy %y, %first : (!gm, !ub) -> ()
    tla.copy %second, %x : (!ub, !gm) -> ()
  }
}
