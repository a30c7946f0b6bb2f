; The 950's cube core, with the unit flag and with scales.
.kernel matmul blocks=1
.argument a type=f16 read_only=1 origin=[64,32]
.argument c type=f32 origin=[64,32]
.allocation tiles memory=l1 address=0 bytes=8192
.function main kind=cube registers=4
  arg r0, a
  arg r1, c
  addr r2, tiles
  copy_gm2l1_nd2nz r2, r0, f16, 32, 32, 64, 1024
  fill_l1 2048, 1, 2048, 0, 0x7F7F7F7F
  set_flag MTE2, MTE1, 0
  wait_flag MTE1, MTE2, 0
  copy_l12l0a 0, r2, f16, 2, 2, 1024, 1024
  copy_l12l0b 0, r2, f16, 2, 2, 1024, 1024, 1
  copy_l12l0a_mx 0, 2048, 2, 1, 32
  copy_l12l0b_mx 0, 2048, 2, 1, 32
  set_flag MTE1, M, 0
  wait_flag M, MTE1, 0
  mmad 0, 0, 0, f16, f16, 32, 32, 32, 1, 2
  pipe_barrier M
  mmad_mx 0, 0, 0, f8e4m3fn, f8e5m2, 32, 64, 32, 0, 3
  copy_l0c2gm r1, 0, f32, f32, 32, 32, 2048, 128, nd, 3
