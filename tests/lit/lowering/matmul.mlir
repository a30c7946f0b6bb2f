// RUN: tla-compile %s -o %t.bin
// RUN: tla-objdump %t.bin | FileCheck %s
// RUN: tla-opt %s --tla-pipeline | tla-opt | FileCheck %s --check-prefix=ASCEND

!a = !tla.tensor<f16, gm, RowMajor, shape [20, 40], stride [40, 1], origin [20, 40], coord [0, 0]>
!b = !tla.tensor<f16, gm, RowMajor, shape [40, 24], stride [24, 1], origin [40, 24], coord [0, 0]>
!c = !tla.tensor<f32, gm, RowMajor, shape [20, 24], stride [24, 1], origin [20, 24], coord [0, 0]>
!a1 = !tla.tensor<f16, l1, zN, shape [16, 2, 16, 3], stride [16, 256, 1, 512], origin [20, 40], coord [0, 0]>
!b1 = !tla.tensor<f16, l1, zN, shape [16, 3, 16, 2], stride [16, 256, 1, 768], origin [40, 24], coord [0, 0]>
!a0 = !tla.tensor<f16, l0a, zN, shape [16, 2, 16, 3], stride [16, 256, 1, 512], origin [20, 40], coord [0, 0]>
!b0 = !tla.tensor<f16, l0b, nZ, shape [16, 3, 16, 2], stride [1, 512, 16, 256], origin [40, 24], coord [0, 0]>
!c0 = !tla.tensor<f32, l0c, L0Clayout, shape [16, 2, 16, 2], stride [16, 256, 1, 512], origin [20, 24], coord [0, 0]>

// CHECK: .argument name="arg0" tensor=1 type=f16 read_only=1
// CHECK: .argument name="arg2" tensor=1 type=f32 shape=
// CHECK: .allocation name="a1" memory=l1 bytes=3072
// CHECK: .allocation name="b1" memory=l1 address=3072 bytes=3072
tla.kernel "matmul" {
^bb0(%a: !a, %b: !b, %c: !c):
  %pa1 = tla.allocate {name = "a1", dtype = "f16", memory = "l1", count = 1536, alignment = 512} : () -> !tla.ptr<f16, l1>
  %pb1 = tla.allocate {name = "b1", dtype = "f16", memory = "l1", count = 1536, alignment = 512} : () -> !tla.ptr<f16, l1>
  %pa0 = tla.allocate {name = "a0", dtype = "f16", memory = "l0a", count = 1536, alignment = 512} : () -> !tla.ptr<f16, l0a>
  %pb0 = tla.allocate {name = "b0", dtype = "f16", memory = "l0b", count = 1536, alignment = 512} : () -> !tla.ptr<f16, l0b>
  %pc0 = tla.allocate {name = "c0", dtype = "f32", memory = "l0c", count = 1024, alignment = 512} : () -> !tla.ptr<f32, l0c>
  %a1 = tla.make_tensor_like %pa1, %a : (!tla.ptr<f16, l1>, !a) -> !a1
  %b1 = tla.make_tensor_like %pb1, %b : (!tla.ptr<f16, l1>, !b) -> !b1
  %a0 = tla.make_tensor_like %pa0, %a : (!tla.ptr<f16, l0a>, !a) -> !a0
  %b0 = tla.make_tensor_like %pb0, %b : (!tla.ptr<f16, l0b>, !b) -> !b0
  %c0 = tla.make_tensor_like %pc0, %c : (!tla.ptr<f32, l0c>, !c) -> !c0
  %true = tla.constant {dtype = "i1", bits = 1} : () -> i1
  %0 = tla.constant {dtype = "i32", bits = 0} : () -> i32
  tla.cube {
    // CHECK: matmul.mlir:[[@LINE+2]] tla.copy %a1, %a
    // CHECK: copy_gm2l1_nd2nz {{.*}} type=f16, rows=20, columns=40, srcStride=80, dstStride=1024
    tla.copy %a1, %a : (!a1, !a) -> ()
    // CHECK: copy_gm2l1_nd2nz {{.*}} type=f16, rows=40, columns=24, srcStride=48, dstStride=1536
    tla.copy %b1, %b : (!b1, !b) -> ()
    // CHECK: copy_l12l0a {{.*}} mStep=2, kStep=3, srcStride=1024, dstStride=1024, transpose=0
    tla.copy %a0, %a1 : (!a0, !a1) -> ()
    // CHECK: copy_l12l0b {{.*}} mStep=3, kStep=2, srcStride=1536, dstStride=1024, transpose=1
    tla.copy %b0, %b1 : (!b0, !b1) -> ()
    // So small an mmad is followed by a barrier.
    // CHECK: mmad {{.*}} m=20, k=40, n=24, init=1
    // CHECK-NEXT: pipe_barrier M
    // ASCEND: ascend.do mmad c = %{{.*}}, aType = f16, bType = f16, m = %
    tla.mmad %c0, %a0, %b0, %true, %0 : (!c0, !a0, !b0, i1, i32) -> ()
    // CHECK: copy_l0c2gm {{.*}} to=f32, from=f32, m=20, n=24, srcStride=2048, dstStride=96, format=nd
    tla.copy %c, %c0 : (!c, !c0) -> ()
  }
  // CHECK: pipe_barrier ALL
}
