; Indices that wrap, an empty copy, remarks, and a NaN that reaches an output.
.kernel wraps blocks=2
.argument x type=f32 read_only=1 origin=[8,128]
.argument y type=f32 origin=[8,128]
.allocation tile memory=ub address=0 bytes=1024
.remark kind=index_wrap text="65536 * 65536 wraps"
.remark kind=empty_copy text="starts at 9"
.function main kind=vector registers=8
  arg r0, x
  arg r1, y
  addr r2, tile
  mov r3, 65536
  mul r3, i32, r3, r3
  add r0, i64, r0, r3
  copy_gm2ub r2, r0, 1, 512, 0, 0, f32
  block_idx r4
  sub r5, i64, 1, r4
  min r5, i64, r5, 1
  pipe_barrier ALL
  call_simd pick, r2, r3
  pipe_barrier ALL
  copy_ub2gm r1, r2, r5, 512, 0, 0, f32
.function pick kind=simd parameters=2 registers=4 spill_slots=1
  varange v0, i32, 0
  vmuls v1, i32, v0, 1073741824
  vmuls v1, i32, v1, 4
  vadds v0, i32, v1, r1
  vgather v2, f32, r0, v0
  vsub v3, f32, v2, v2
  vdiv v3, f32, v3, v3
  vstore f32, norm, r0, v3
