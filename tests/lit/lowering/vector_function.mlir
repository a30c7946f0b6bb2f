// RUN: tla-compile %s -o %t.bin
// RUN: tla-objdump %t.bin | FileCheck %s

!tile = !tla.tensor<i32, ub, RowMajor, shape [40], stride [1], origin [40], coord [0]>
!half = !tla.tensor<f16, ub, RowMajor, shape [128], stride [1], origin [128], coord [0]>

// Only the scalar argument is passed; the addresses are made again inside.
// CHECK: call_simd 1, r{{[0-9]+}} ;
// CHECK-LABEL: kind=simd parameters=1
tla.kernel "sum" {
^bb0(%n: i32):
  %0 = tla.constant {dtype = "i32", bits = 0} : () -> i32
  %1 = tla.constant {dtype = "i32", bits = 1} : () -> i32
  %40 = tla.constant {dtype = "i32", bits = 40} : () -> i32
  %128 = tla.constant {dtype = "i32", bits = 128} : () -> i32
  %p = tla.allocate {name = "p", dtype = "i32", memory = "ub", count = 64, alignment = 32} : () -> !tla.ptr<i32, ub>
  %q = tla.recast_ptr %p {dtype = "f16"} : (!tla.ptr<i32, ub>) -> !tla.ptr<f16, ub>
  %tile = tla.make_tensor %p, %40, %1, %40, %0 {tag = "RowMajor"} : (!tla.ptr<i32, ub>, i32, i32, i32, i32) -> !tile
  %half = tla.make_tensor %q, %128, %1, %128, %0 {tag = "RowMajor"} : (!tla.ptr<f16, ub>, i32, i32, i32, i32) -> !half
  tla.vector {
    tla.vec_func {
      %first = tla.load %tile : (!tile) -> !tla.vector<i32>
      // The carried register is updated in place.
      // CHECK: vload [[SUM:v[0-9]+]], i32, norm
      // CHECK-NOT: vmov
      // CHECK: for [[I:r[0-9]+]], 0, r0, 1
      // CHECK: vadds [[SUM]], i32, [[SUM]], [[I]], all
      // CHECK-NOT: vmov
      // CHECK: end
      %sum = flow.for %0 to %n step %1 : i32 carry(%first : !tla.vector<i32>) -> !tla.vector<i32> {
      ^bb0(%i: i32, %before: !tla.vector<i32>):
        %after = tla.add %before, %i : (!tla.vector<i32>, i32) -> !tla.vector<i32>
        flow.yield %after : !tla.vector<i32>
      }
      // Without a mask, only the tile's 40 lanes are written.
      // CHECK: ptail [[TAIL:p[0-9]]], i32, 40
      // CHECK: vstore i32, norm, r{{[0-9]+}}, [[SUM]], [[TAIL]]
      tla.store %tile, %sum : (!tile, !tla.vector<i32>) -> ()
      // CHECK: vcast {{.*}} to=f32, from=i32, {{.*}} slot=0
      // CHECK: vcast {{.*}} to=f16, from=f32, {{.*}} slot=1
      %cast = tla.cast %sum {dtype = "f16", slot = 1} : (!tla.vector<i32>) -> !tla.vector<f16>
      tla.store %half, %cast : (!half, !tla.vector<f16>) -> ()
    }
  }
}
