; The 950's vector core: flags, a mutex, a vector function with masks and spills, and prints.
.kernel rows blocks=2
.argument x type=f32 read_only=1 origin=[8,128]
.argument y type=f32 origin=[8,128]
.argument n type=i32 sample_data="\x02\x00\x00\x00"
.allocation in memory=ub address=0 bytes=4096 first_step=1 last_step=2
.allocation out memory=ub address=4096 bytes=512 first_step=2 last_step=3
.sync loaded kind=flag from=MTE2 to=V id=0
.sync result kind=mutex id=1
.function main kind=vector registers=8
  arg r0, x
  arg r1, y
  arg r2, n
  block_idx r3
  mul r3, i64, r3, 512
  add r1, i64, r1, r3
  addr r4, in
  addr r5, out
  copy_gm2ub r4, r0, 8, 512, 512, 512, f32
  set_flag MTE2, V, 0
  wait_flag V, MTE2, 0
  for r6, 0, r2, 1
    lock V, 1
    call_simd scale, r5, r4, 0x40000000
    unlock V, 1
    lock MTE3, 1
    copy_ub2gm r1, r5, 1, 512, 0, 0, f32, add
    unlock MTE3, 1
  end
  print "{i32} {f16} {{}}", r2, 15360
.function scale kind=simd parameters=3 registers=6 spill_slots=2
  vload v0, f32, norm, r1
  vload v1, f32, broadcast, r1
  ptail p0, f32, 50
  vcmps p1, f32, gt, v0, 0
  vmuls v2, f32, v0, r2, p0
  vselect v3, f32, v2, v1, p1
  vstore f32, norm, r0, v3
  add r3, i64, r0, 256
  vstore f32, norm, r3, v2, p0
