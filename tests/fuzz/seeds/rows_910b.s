; The 910B's vector core.
.kernel rows arch=dav2201 blocks=3
.argument x type=f32 read_only=1 origin=[8,128]
.argument y type=f32 origin=[8,128]
.allocation tile memory=ub address=0 bytes=8192
.function main kind=vector registers=6
  arg r0, x
  arg r1, y
  addr r2, tile
  copy_gm2ub r2, r0, 1, 4096, 0, 0, f32
  ub_dup 4096, u32, 2, -1, 0, 32, 256, 8
  pipe_barrier ALL
  for r3, 0, 2, 1
    ub_gather 512, f32, 2, -1, 0, 32, 256, r2, 4096
    pipe_barrier V
  end
  set_flag V, MTE3, 0
  wait_flag MTE3, V, 0
  copy_ub2gm r1, r2, 8, 512, 512, 512, f32, add
  load r4, i32, gm, r0
  loop
    while 0
  end
  if r4
    print "{f32}", r4
  else
    prefetch r5, r0, 1, 64, 0
  end
