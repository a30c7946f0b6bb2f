// RUN: tla-opt %s --tla-expand-rings --annotate | FileCheck %s
// RUN: tla-compile %s -o %t.bin --verify roundtrip

!l1 = !tla.tensor<f16, l1, zN, shape [16, 2, 16, 1], stride [16, 256, 1, 512], origin [32, 16], coord [0, 0]>
!l0 = !tla.tensor<f16, l0a, zN, shape [16, 2, 16, 1], stride [16, 256, 1, 512], origin [32, 16], coord [0, 0]>
!ub = !tla.tensor<f16, ub, zN, shape [16, 2, 16, 1], stride [16, 256, 1, 512], origin [32, 16], coord [0, 0]>

// The consumer frees both slots at the start.
// CHECK: tla.cube
// CHECK-COUNT-2: tla.cross_core_set_flag {{.*}}pipe = "MTE1"
// CHECK: tla.allocate {{.*}}count = 512{{.*}} memory = "l1", name = "r[0]"
// CHECK-NEXT: name = "r[1]"
tla.kernel "inward" {
  %ring = tla.cross_core_slot {name = "r", dtype = "f16", rows = 32, columns = 16, slot_num = 2, split = "rows"} : () -> !tla.ring
  %u = tla.allocate {name = "u", dtype = "f16", memory = "ub", count = 512, alignment = 32} : () -> !tla.ptr<f16, ub>
  %a = tla.allocate {name = "a", dtype = "f16", memory = "l0a", count = 512, alignment = 512} : () -> !tla.ptr<f16, l0a>
  // CHECK: tla.vector
  // CHECK-NEXT: name = "r.free"
  // CHECK-NEXT: tla.cross_core_wait_flag {{.*}}pipe = "MTE3"
  // CHECK-NEXT: tla.take_turn
  // CHECK: tla.copy {{.*}}allocation = "r[1] or r[0]", compact = "normal", layout = "zN", memory = "l1", valid_shape = "32x16"
  // CHECK-NEXT: name = "r.full"
  // CHECK-NEXT: tla.cross_core_set_flag {{.*}}pipe = "MTE3"
  tla.vector {
    %slot = tla.push %ring : (!tla.ring) -> !l1
    %tile = tla.make_tensor_like %u, %slot {tag = "zN"} : (!tla.ptr<f16, ub>, !l1) -> !ub
    tla.copy %slot, %tile : (!l1, !ub) -> ()
  }
  // CHECK: tla.cube
  // CHECK-NEXT: name = "r.full"
  // CHECK: tla.copy
  // CHECK-NEXT: name = "r.free"
  // CHECK-NEXT: tla.cross_core_set_flag
  // CHECK-NEXT: tla.pipe_barrier
  tla.cube {
    %slot = tla.pop %ring : (!tla.ring) -> !l1
    %tile = tla.make_tensor_like %a, %slot : (!tla.ptr<f16, l0a>, !l1) -> !l0
    tla.copy %tile, %slot : (!l0, !l1) -> ()
    tla.pipe_barrier {pipe = "MTE1"} : () -> ()
  }
  // The producer takes those signals back at the end.
  // CHECK: tla.vector
  // CHECK-COUNT-2: tla.cross_core_wait_flag {{.*}}pipe = "MTE3"
}
