// The verifier derives each result type again, so these types are the layout rules' answers.
// RUN: tla-opt %s | tla-opt | FileCheck %s

!a = !tla.tensor<f16, gm, RowMajor, shape [100, 70], stride [70, 1], origin [100, 70], coord [0, 0]>
// The last tile is cropped, and keeps its parent's strides.
!tile = !tla.tensor<f16, gm, RowMajor, shape [64, 64], stride [70, 1], origin [36, 6], coord [64, 64]>
// 36 rows round up to 48, so a column of fractals takes 48 * 16 elements.
!zN = !tla.tensor<f16, l1, zN, shape [16, 3, 16, 1], stride [16, 256, 1, 768], origin [36, 6], coord [0, 0]>
!nZ = !tla.tensor<f32, l0b, nZ, shape [8, 5, 16, 1], stride [1, 128, 8, 128], origin [36, 6], coord [0, 0]>
// A linear pitch rounds up to 32 bytes.
!ub = !tla.tensor<f16, ub, RowMajor, shape [36, 6], stride [16, 1], origin [36, 6], coord [0, 0]>
!moving = !tla.tensor<f16, gm, RowMajor, shape [64, 64], stride [70, 1], origin [?, 6], coord [?, 64]>

// CHECK: tla.kernel "layouts"
tla.kernel "layouts" {
^bb0(%a: !a, %i: i32):
  %1 = tla.constant {dtype = "i32", bits = 1} : () -> i32
  %64 = tla.constant {dtype = "i32", bits = 64} : () -> i32
  %tile = tla.tile_view %a, %64, %64, %1, %1 : (!a, i32, i32, i32, i32) -> !tile
  // CHECK: origin [?, 6], coord [?, 64]>
  %moving = tla.tile_view %a, %64, %64, %i, %1 : (!a, i32, i32, i32, i32) -> !moving
  %l1 = tla.make_ptr %64 {dtype = "f16", memory = "l1"} : (i32) -> !tla.ptr<f16, l1>
  %l0b = tla.make_ptr %64 {dtype = "f32", memory = "l0b"} : (i32) -> !tla.ptr<f32, l0b>
  %ub = tla.make_ptr %64 {dtype = "f16", memory = "ub"} : (i32) -> !tla.ptr<f16, ub>
  %x = tla.make_tensor_like %l1, %tile : (!tla.ptr<f16, l1>, !tile) -> !zN
  %y = tla.make_tensor_like %l0b, %tile : (!tla.ptr<f32, l0b>, !tile) -> !nZ
  %z = tla.make_tensor_like %ub, %tile {tag = "RowMajor"} : (!tla.ptr<f16, ub>, !tile) -> !ub
}
