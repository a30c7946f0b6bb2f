"""Stands in for bisheng. It compiles the launcher for the host, against the entry's own signature.

The entry's body becomes DOUBLE_BODY, in which `block` is the running block and a parameter has the
name of its argument. Without one, a kernel of one kind of core that only its scalar unit runs is
compiled as it is. With DOUBLE_BISHENG set, it fails with that text.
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
extern "C" int checkSyncAddress(uint64_t);
static uint32_t block, block_count;
#define asc_set_ffts_base_addr checkSyncAddress
static void check(uint8_t *address) { checkKernelPointer(address); }
template <class T> void check(T) {}
template <class... P> auto queue(void (*kernel)(P...), uint32_t blocks, uint32_t ub, void *stream) {
  return [=](P... values) {
    (check(values), ...);
    auto call = [=] { block_count = blocks; kernel(values...); };
    auto run = [](void *kept, uint32_t number) { block = number; (*(decltype(call) *)kept)(); };
    launch(blocks, ub, stream, run, memcpy(malloc(sizeof call), &call, sizeof call));
  };
}
"""
SCALAR_UNIT = """
#define __aicore__
static int64_t asc_get_block_idx() { return block; }
static int64_t asc_get_block_num() { return block_count; }
#define asc_get_ctrl() 0
#define asc_set_ctrl(bits)
#define asc_set_mask_norm()
#define asc_sync_pipe(pipe)
"""
SCALAR_CALLS = set(re.findall(r"asc_\w+", PRELUDE + SCALAR_UNIT))
QUALIFIERS = r"(?:__schedmode__\(1\) )?__global__ (__cube__|__vector__|__mix__\(\d, \d\))"
ENTRY = rf'extern "C" {QUALIFIERS} void (\w+)\(([^)]*)\) {{\n(.*)'


def host_version(device):
    ((kind, name, parameters, first_line),) = re.findall(ENTRY, device)
    is_scalar = set(re.findall(r"(asc_\w+)\(", device)) <= SCALAR_CALLS and kind != "__mix__(1, 2)"
    if is_scalar and "DOUBLE_BODY" not in os.environ:
        core = "CUBE" if kind in ("__cube__", "__mix__(1, 0)") else "VEC"
        device = re.sub(rf'{QUALIFIERS}|#include "c_api/asc_simd.h"', "", device)
        return f"{SCALAR_UNIT}#define __DAV_{core}__\n{device}"
    parameters = re.sub(r"_\d+(?=,|$|_s|_o)", "", parameters)
    start = first_line if "asc_set_ffts_base_addr" in first_line else ""
    return f"static void {name}({parameters}) {{ {start} {os.environ.get('DOUBLE_BODY', '')} }}"


def main(flags):
    with open(os.environ["DOUBLE_LOG"], "a") as log:
        print("= bisheng", *(flag for flag in flags if flag[0] == "-"), file=log)
    if "DOUBLE_BISHENG" in os.environ:
        sys.exit(os.environ["DOUBLE_BISHENG"])
    assert {"-shared", "-fPIC"} <= set(flags)
    (path,) = (flag for flag in flags if flag.endswith(".asc"))
    with open(path, errors="replace") as file:
        device, host = file.read().split('#line 1 "<launcher>"')
    arch = "2201" if "for the Ascend 910B," in device.partition("\n")[0] else "3510"
    assert [flag for flag in flags if "arch" in flag[:10]] == [f"--npu-arch=dav-{arch}"]
    source = PRELUDE + host_version(device) + re.sub(r"(\w+)<<<(.*)>>>", r"queue(\1, \2)", host)

    digest = hashlib.sha256(source.encode()).hexdigest()
    built = os.path.join(os.path.dirname(sys.argv[0]), digest)
    if not os.path.exists(built):
        import subprocess

        command = ["c++", "-std=c++17", "-shared", "-fPIC", "-x", "c++", "-", "-o", built]
        subprocess.run(command, input=source.encode(), check=True)
    shutil.copy(built, flags[flags.index("-o") + 1])


if __name__ == "__main__":
    main(sys.argv[1:])
