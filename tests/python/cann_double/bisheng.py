"""Stands in for bisheng. It compiles the launcher for the host, against the entry's own signature.

The entry's body becomes DOUBLE_BODY, in which `block` is the running block and a parameter has the
name of its argument. With DOUBLE_BISHENG set, it fails with that text.
"""

import hashlib
import os
import re
import shutil
import sys

PRELUDE = """
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#define __gm__
extern "C" int checkKernelPointer(const void *);
extern "C" int launch(uint32_t, uint32_t, void *, void (*)(void *, uint32_t), void *);
static uint32_t block;
static void check(uint8_t *address) { checkKernelPointer(address); }
template <class T> void check(T) {}
template <class... P> auto queue(void (*kernel)(P...), uint32_t blocks, uint32_t ub, void *stream) {
  return [=](P... values) {
    (check(values), ...);
    auto call = [=] { kernel(values...); };
    auto run = [](void *kept, uint32_t number) { block = number; (*(decltype(call) *)kept)(); };
    launch(blocks, ub, stream, run, memcpy(malloc(sizeof call), &call, sizeof call));
  };
}
"""
ENTRY = r'extern "C" __global__ (?:__cube__|__vector__|__mix__\(1, 2\)) void (\w+)\(([^)]*)\)'


def main(flags):
    with open(os.environ["DOUBLE_LOG"], "a") as log:
        print("= bisheng", *(flag for flag in flags if flag[0] == "-"), file=log)
    if "DOUBLE_BISHENG" in os.environ:
        sys.exit(os.environ["DOUBLE_BISHENG"])
    assert {"-shared", "-fPIC"} <= set(flags)
    assert {"--npu-arch=dav-3510", "--npu-arch=dav-2201"} & set(flags)
    (path,) = (flag for flag in flags if flag.endswith(".asc"))
    with open(path, errors="replace") as file:
        device, host = file.read().split('#line 1 "<launcher>"')
    ((name, parameters),) = re.findall(ENTRY, device)
    parameters = re.sub(r"_\d+(?=,|$|_s|_o)", "", parameters)
    entry = f"static void {name}({parameters}) {{ {os.environ.get('DOUBLE_BODY', '')} }}"
    source = PRELUDE + entry + re.sub(r"(\w+)<<<(.*)>>>", r"queue(\1, \2)", host)

    digest = hashlib.sha256(source.encode()).hexdigest()
    built = os.path.join(os.path.dirname(sys.argv[0]), digest)
    if not os.path.exists(built):
        import subprocess

        command = ["c++", "-std=c++17", "-shared", "-fPIC", "-x", "c++", "-", "-o", built]
        subprocess.run(command, input=source.encode(), check=True)
    shutil.copy(built, flags[flags.index("-o") + 1])


if __name__ == "__main__":
    main(sys.argv[1:])
