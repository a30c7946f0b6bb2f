; A mixed kernel on the 950, with more blocks than the fuzzer's chip has clusters.
.kernel epilogue blocks=3
.argument a type=i8 read_only=1 origin=[64,64]
.argument y type=f16 origin=[64,32]
.allocation half memory=ub address=0 bytes=1024
.sync ready kind=cross_flag id=2
.function cube kind=cube registers=4
  arg r0, a
  copy_gm2l1 0, r0, 1, 1024, 0, 0
  pipe_barrier ALL
  copy_l12l0a 0, 0, i8, 1, 1, 512, 512
  copy_l12l0b 0, 0, i8, 1, 1, 512, 512
  pipe_barrier ALL
  mmad 0, 0, 0, i8, i8, 16, 32, 16, 1
  pipe_barrier ALL
  addr r1, half
  copy_l0c2ub r1, 0, f16, i32, 16, 16, 1024, 32, quant=tensor, scale=0x3F800000, target=split_m
  cross_set FIX, 2, 2
.function vector kind=vector registers=4
  arg r0, y
  addr r1, half
  cross_wait MTE3, 2, 2
  copy_ub2gm r0, r1, 8, 32, 32, 64, f16, add
