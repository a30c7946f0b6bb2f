; Faults: a race, undefined data, bytes past an allocation, and then a deadlock.
.kernel stuck blocks=2
.argument x type=i16 read_only=1 origin=[2048]
.argument y type=i16 origin=[2048]
.allocation tile memory=ub address=0 bytes=256
.function main kind=vector registers=4
  arg r0, x
  arg r1, y
  addr r2, tile
  for r3, 0, 3, 1
    copy_gm2ub r2, r0, 1, 128, 0, 0, i16
    call_simd pick, r2
    copy_ub2gm r1, r2, 1, 288, 0, 0, i16
    pipe_barrier ALL
  end
  store i16, gm, r1, 7
  set_flag V, MTE2, 1
  wait_flag V, MTE3, 1
.function pick kind=simd parameters=1 registers=4 spill_slots=1
  varange v0, i32, 0
  vgather v1, i16, r0, v0
  pload p0, r0
  vstore i16, norm, r0, v1, p0
  vload v2, i16, norm, r0
  vstore i16, norm, r0, v2
