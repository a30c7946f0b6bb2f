; Hand-written C++, for the listings. It is never built.
.kernel native prelude="#define N 1"
.argument x type=f16 shape=[?,8] stride=[?,1] origin=[?,8] coord=[0,0] sample_origin=[4,8]
.argument n type=f32 sample_data="\x00\x00\x80\x3f"
.source path="a/k.cpp"
  "#include \"h.h\" /* twice\n */\n#if N\n#include <h.h>\n#else\n#include \"tensor.h\"\n#endif\n"
.source path="a/h.h"
  "#pragma once\nvoid f(half *, float); // '\"'\n"
.location file=0 line=1
.native core=cube source=0 include_dirs=["a"]
.native symbol=f core=vector source=0 parameters=[gm,f32]
.function whole kind=cube
.function main kind=vector
  .at 0
  arg r0, x
  arg r1, n
  call_extern "f", r0, r1
