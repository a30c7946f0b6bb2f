// A mixed kernel becomes two programs, and TLA's modes 2 and 4 become the chip's mode 4.
// RUN: tla-compile %s -o %t.bin
// RUN: tla-objdump %t.bin | FileCheck %s

// CHECK: .sync name="both" kind=cross_flag location
// CHECK: .sync name="second" kind=cross_flag id=1
// CHECK-LABEL: kind=cube
// CHECK: cross_set FIX, 4, 0
// CHECK-NEXT: cross_set FIX, 4, 16
// CHECK: cross_wait M, 4, 17
// CHECK-LABEL: kind=vector
// CHECK: sub_block_idx [[SUB:r[0-9]+]]
// CHECK: cross_wait V, 4, 0
// CHECK: cmp [[MINE:r[0-9]+]], i32, eq, [[SUB]], 1
// CHECK-NEXT: if [[MINE]]
// CHECK-NEXT: cross_set MTE3, 4, 1
tla.kernel "mixed" {
  %both = tla.cross_flag {name = "both", mode = 2} : () -> !tla.cross_flag<2>
  %second = tla.cross_flag {name = "second", mode = 4} : () -> !tla.cross_flag<4>
  tla.cube {
    tla.cross_core_set_flag %both {pipe = "FIX"} : (!tla.cross_flag<2>) -> ()
    tla.cross_core_wait_flag %second {pipe = "M", aiv_id = 1} : (!tla.cross_flag<4>) -> ()
  }
  tla.vector {
    tla.cross_core_wait_flag %both {pipe = "V"} : (!tla.cross_flag<2>) -> ()
    tla.cross_core_set_flag %second {pipe = "MTE3", aiv_id = 1} : (!tla.cross_flag<4>) -> ()
  }
}
