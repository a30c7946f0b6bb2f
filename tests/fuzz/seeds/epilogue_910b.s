; A mixed kernel on the 910B, whose cores exchange a tile through a pipe buffer.
.kernel exchange arch=dav2201 blocks=2
.argument a type=f16 read_only=1 origin=[64,32]
.argument y type=f32 origin=[32,32]
.argument pipe type=u8 origin=[4096] bytes_per_block=4096
.allocation tile memory=ub address=0 bytes=4096
.function cube kind=cube registers=4
  arg r0, a
  arg r1, pipe
  block_idx r2
  mul r2, i64, r2, 4096
  add r1, i64, r1, r2
  copy_gm2l1_nd2nz 0, r0, f16, 32, 32, 64, 1024
  pipe_barrier ALL
  load_l0a 0, 0, 4, 512, 512
  load_l0b_trans 0, 0, 4, 512, 512, f16
  pipe_barrier ALL
  mmad 0, 0, 0, f16, f16, 32, 32, 32, 1, 3, aLayout=zZ
  copy_l0c2gm r1, 0, f32, f32, 32, 32, 2048, 128, nd, 3
  cross_set FIX, 2, 0
.function vector kind=vector registers=4
  arg r0, y
  arg r1, pipe
  block_idx r2
  mul r2, i64, r2, 4096
  add r1, i64, r1, r2
  addr r3, tile
  cross_wait MTE2, 2, 0
  copy_gm2ub r3, r1, 1, 4096, 0, 0, f32
  pipe_barrier ALL
  copy_ub2gm r0, r3, 1, 4096, 0, 0, f32, add
