// The grid comes first, whatever stands before the frame, so that the host can work it out.
// RUN: tla-compile %s -o %t.bin --verify roundtrip
// RUN: tla-objdump %t.bin | FileCheck %s
// RUN: tla-sim %t.bin --arg n=3 | FileCheck %s --check-prefix=SIM

// CHECK: .kernel {{.*}} cluster_dims=[2,1,1] prelude="#define TILE 64"
// CHECK: grid [[TWICE:r[0-9]+]], 1, 1
// CHECK: prefetch [[EVENT:r[0-9]+]], r{{[0-9]+}}, 4, 64, 256
// CHECK: prefetch_wait [[EVENT]]
// SIM: 6 blocks

!gm = !tla.tensor<f32, gm, RowMajor, shape [4, 16], stride [64, 1], origin [4, 16], coord [0, 0]>
tla.kernel "framed" attributes {arguments = [{name = "x"}, {name = "n"}]} {
^bb0(%x: !gm, %n: i64):
  %context = tla.prefetch.make_context : () -> !tla.prefetch_context
  %session = tla.prefetch.session %context : (!tla.prefetch_context) -> !tla.async_session
  tla.vector {
    %event = tla.prefetch.async_prefetch %x, %context : (!gm, !tla.prefetch_context) -> !tla.async_event
    tla.prefetch.wait %event, %session : (!tla.async_event, !tla.async_session) -> ()
  }
  %one = tla.constant {dtype = "i64", bits = 1} : () -> i64
  %twice = tla.add %n, %n : (i64, i64) -> i64
  tla.launch %twice, %one, %one {cluster_dims = array<i64: 2, 1, 1>, prelude = "#define TILE 64"} : (i64, i64, i64) -> ()
}
