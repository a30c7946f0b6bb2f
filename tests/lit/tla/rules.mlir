// RUN: tla-opt %s -split-input-file -verify-diagnostics

tla.kernel "k" {
^bb0(%a: i32, %b: i64):
  // expected-error @+1 {{tla.add: expected operands of one type, got a scalar of i32 and a scalar of i64}}
  %0 = tla.add %a, %b : (i32, i64) -> i32
}

// -----

tla.kernel "k" {
^bb0(%a: i32):
  // expected-error @+1 {{tla.exp: is not defined for a scalar of i32}}
  %0 = tla.exp %a : (i32) -> i32
}

// -----

tla.kernel "k" {
^bb0(%a: i32):
  // expected-error @+1 {{tla.add: gives 'i32', not 'f32'}}
  %0 = tla.add %a, %a : (i32, i32) -> f32
}

// -----

tla.kernel "k" {
  %f = tla.flag {name = "f", from = "MTE2", to = "V"} : () -> !tla.flag<MTE2, V>
  // expected-error @+1 {{tla.set_flag: must be inside tla.cube() or tla.vector()}}
  tla.set_flag %f : (!tla.flag<MTE2, V>) -> ()
}

// -----

tla.kernel "k" {
  %f = tla.flag {name = "f", from = "MTE2", to = "V"} : () -> !tla.flag<MTE2, V>
  tla.cube {
    // expected-error @+1 {{tla.wait_flag: a cube core has no pipe V}}
    tla.wait_flag %f : (!tla.flag<MTE2, V>) -> ()
  }
}

// -----

tla.kernel "k" {
  %f = tla.cross_flag {name = "f", mode = 4} : () -> !tla.cross_flag<4>
  tla.cube {
    // expected-error @+1 {{a flag of mode 4 needs aiv_id 0 or 1}}
    tla.cross_core_set_flag %f {pipe = "FIX"} : (!tla.cross_flag<4>) -> ()
  }
}

// -----

tla.kernel "k" {
  tla.cube {
    // expected-error @+1 {{tla.vec_func: must be inside tla.vector()}}
    tla.vec_func {
    ^bb0:
    }
  }
}

// -----

!gm = !tla.tensor<f32, gm, RowMajor, shape [8], stride [1], origin [8], coord [0]>
tla.kernel "k" {
^bb0(%a: !gm):
  tla.vector {
    // expected-error @+1 {{tla.copy: the chip has no route from gm to gm}}
    tla.copy %a, %a : (!gm, !gm) -> ()
  }
}

// -----

!gm = !tla.tensor<f32, gm, RowMajor, shape [8], stride [1], origin [8], coord [0]>
!ub = !tla.tensor<f16, ub, RowMajor, shape [8], stride [1], origin [8], coord [0]>
tla.kernel "k" {
^bb0(%a: !gm):
  %p = tla.allocate {name = "p", dtype = "f16", memory = "ub", count = 8, alignment = 32} : () -> !tla.ptr<f16, ub>
  %t = tla.make_tensor_like %p, %a {tag = "RowMajor"} : (!tla.ptr<f16, ub>, !gm) -> !ub
  tla.vector {
    // expected-error @+1 {{tla.copy: a copy from gm to ub cannot convert f32 to f16}}
    tla.copy %t, %a : (!ub, !gm) -> ()
  }
}

// -----

!gm = !tla.tensor<f32, gm, RowMajor, shape [8], stride [1], origin [8], coord [0]>
tla.kernel "k" {
^bb0(%a: !gm):
  %p = tla.allocate {name = "p", dtype = "f32", memory = "ub", count = 8, alignment = 32} : () -> !tla.ptr<f32, ub>
  // expected-error @+1 {{there is no default layout in ub for a RowMajor tile; pass layoutTag}}
  %t = tla.make_tensor_like %p, %a : (!tla.ptr<f32, ub>, !gm) -> !gm
}

// -----

tla.kernel "k" {
^bb0(%x: f16):
  tla.vector {
    tla.vec_func {
      %m = tla.create_mask {dtype = "f32", pattern = "H"} : () -> !tla.mask<64>
      // expected-error @+1 {{tla.full: expected a mask of 128 lanes for f16, got a mask of 64 lanes}}
      %v = tla.full %x, %m : (f16, !tla.mask<64>) -> !tla.vector<f16>
    }
  }
}

// -----

tla.kernel "k" {
  %m = tla.mutex {name = "m"} : () -> !tla.mutex
  tla.vector {
    // expected-error @+1 {{its body must hold a tla.copy, tla.mmad or tla.vec.func}}
    tla.mutex_guard %m : !tla.mutex {
    ^bb0:
    }
  }
}

// -----

tla.kernel "k" {
^bb0(%n: i32, %x: f32):
  // expected-error @+1 {{expects the yielded values to have the types of its results}}
  %0 = flow.for %n to %n step %n : i32 carry(%n : i32) -> i32 {
  ^bb0(%i: i32, %sum: i32):
    flow.yield %x : f32
  }
}
