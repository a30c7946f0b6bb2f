; SIMT, scalar accesses that steer, a prefetch, a grid, and UB that the launch sizes.
.kernel threads cluster_dims=[2,1,1]
.argument at type=i32 read_only=1 origin=[4] sample_data="\x04\x00\x00\x00\x08\x00\x00\x00"
.argument y type=i32 shape=[?] stride=[1] origin=[?] coord=[0] sample_origin=[1024]
.allocation shared memory=ub address=0 sized_at_launch=1
.function main kind=vector registers=8
  grid 2, 1, 1
  arg r0, at
  arg r1, y
  arg r2, y, origin, 0
  prefetch r3, r1, 2, 512, 1024
  prefetch_wait r3
  load r4, i32, gm, r0
  loop
    while r4
    sub r4, i32, r4, 2
  end
  block_idx r5
  if r5
    print_tensor i32, gm, r0, 4, 2, 2, 2
  else
    addr r6, shared
    call_simt reverse, 4, 2, 1, r1, r6
  end
  cross_set V, 0, 1
  cross_wait MTE2, 0, 1
.function reverse kind=simt parameters=2 registers=8
  thread_idx r2, 0
  thread_idx r3, 1
  shl r3, i32, r3, 2
  add r2, i32, r2, r3
  mul r2, i64, r2, 4
  add r3, i64, r1, r2
  store i32, ub, r3, r2
  sync_threads
  xor r3, i64, r3, 28
  load r4, i32, ub, r3
  add r5, i64, r0, r2
  store i32, gm, r5, r4
