// RUN: tla-opt %s --tla-pipeline -split-input-file -verify-diagnostics

tla.kernel "too_large" {
  // expected-note @+1 {{'x' takes 131072 bytes at 0}}
  %x = tla.allocate {name = "x", dtype = "f32", memory = "ub", count = 32768, alignment = 32} : () -> !tla.ptr<f32, ub>
  // expected-error @+2 {{does not fit in ub: it needs 262144 bytes, and 253952 are usable}}
  // expected-note @+1 {{'y' takes 131072 bytes at 131072}}
  %y = tla.allocate {name = "y", dtype = "f16", memory = "ub", count = 65536, alignment = 32} : () -> !tla.ptr<f16, ub>
}

// -----

tla.kernel "one_name" {
  %f = tla.flag {name = "f", from = "MTE2", to = "V"} : () -> !tla.flag<MTE2, V>
  // expected-error @+1 {{'f' is already a flag from MTE2 to V}}
  %g = tla.flag {name = "f", from = "V", to = "MTE3"} : () -> !tla.flag<V, MTE3>
  tla.vector {
    tla.set_flag %f : (!tla.flag<MTE2, V>) -> ()
    tla.set_flag %g : (!tla.flag<V, MTE3>) -> ()
  }
}

// -----

tla.kernel "raw" attributes {auto_sync = true} {
^bb0(%address: i32):
  // expected-error @+1 {{auto_sync cannot guard a raw on-chip address}}
  %p = tla.make_ptr %address {dtype = "f32", memory = "ub"} : (i32) -> !tla.ptr<f32, ub>
}
