; The text that tla-objdump prints assembles to the same bytes.
; RUN: tla-compile %s -o %t.bin
; RUN: tla-objdump %t.bin > %t.again.s
; RUN: tla-compile %t.again.s -o %t.again.bin
; RUN: cmp %t.bin %t.again.bin
; RUN: tla-objdump %t.bin --memory-map | FileCheck %s --check-prefix=MAP
; RUN: tla-sim %t.bin | FileCheck %s --check-prefix=OUT

; A kernel.bin of format 1, made from an earlier copy of this file, still opens and runs.
; RUN: tla-sim %S/../../samples/kernel-v1.bin | FileCheck %s --check-prefix=OUT

; RUN: head -c 100 %t.bin > %t.cut.bin
; RUN: sh -c 'tla-objdump %t.cut.bin 2>&1; echo "exit $?"' | FileCheck %s --check-prefix=CUT
; RUN: sh -c 'tla-compile %t.missing.s -o %t.bin 2>&1; echo "exit $?"' | FileCheck %s --check-prefix=MISSING
; RUN: sh -c 'tla-compile %s -o %t.bin --npu-arch 1 2>&1; echo "exit $?"' | FileCheck %s --check-prefix=ARCH
; RUN: echo 'frobnicate r0' > %t.bad.s
; RUN: sh -c 'tla-compile %t.bad.s -o %t.bin 2>&1; echo "exit $?"' | FileCheck %s --check-prefix=BAD
; RUN: cmp %t.bin %t.again.bin

; CUT: cut.bin: truncated: it has 100 bytes
; CUT: exit 2
; MISSING: missing.s: cannot read: No such file
; MISSING: exit 2
; ARCH: --npu-arch 1 is not supported
; ARCH: exit 2
; BAD: bad.s:1: unknown instruction 'frobnicate'
; BAD: exit 1

.kernel doubler
.argument x type=i32 origin=[2] sample_data="\x15\x00\x00\x00\x02\x00\x00\x00"
; MAP: ub 0 256 tile - {{.*}}doubler.s:[[@LINE+1]]
.allocation tile memory=ub address=0 bytes=256
.sync loaded kind=flag from=MTE2 to=V id=0

.function main kind=vector
  arg r0, x, value
  addr r1, tile
  copy_gm2ub dst=r1, src=r0, rows=1, bytes=8, type=i32
  set_flag MTE2, V, 0
  wait_flag V, MTE2, 0
  call_simd double, r1
  pipe_barrier ALL
  load r2, i32, ub, r1
  ; OUT: twice 21 is 42
  print "twice 21 is {i32}", r2

.function double kind=simd parameters=1
  vload v0, i32, norm, r0
  vmuls v0, i32, v0, 2
  vstore i32, norm, r0, v0
