"""Kernels and functions in C++, built for the host and run on the chip model."""

import json
import math
import signal
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from kernel_helpers import launch, marked_line, tensor
from tla_sim_support import TLA_SIM

import tlasim
import tlasim.tla as tla

PRELUDE = """#include "tensor.h"
#include "intrinsic.h"
template <class T> __aicore__ __gm__ T *data(__gm__ int64_t *args, int slot) {
  auto *tensor = reinterpret_cast<__gm__ ChipTensor *>(args[slot]);
  return reinterpret_cast<__gm__ T *>(tensor->buffer.addr) + tensor->start_offset;
}
"""
ENTRY = 'extern "C" __aicore__ void kernel_entry(__gm__ int64_t *args)'


def write(name, text):
    path = Path(name).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def line_of(path, mark="// here"):
    (number,) = [n for n, line in enumerate(path.read_text().splitlines(), 1) if mark in line]
    return number


def vector_kernel(body, before="", name="k.cpp", **keywords):
    path = write(name, f"{PRELUDE}{before}\n{ENTRY} {{\n{body}\n}}\n")

    @tla.kernel(external_source=path, core_type="aiv", **keywords)
    def kernel(x: tla.Tensor, n: tla.Int32, y: tla.Tensor): ...

    return kernel, path


def error_of(kernel, *arguments, **keywords):
    with pytest.raises(tla.TlaExecutionError) as raised:
        launch(kernel, *arguments, **keywords)
    return raised.value.findings[0]


AXPY_FUNCTION = """
__simd_vf__ inline void axpy(__ubuf__ float *x, __ubuf__ float *y, __ubuf__ float *a, uint32_t n) {
  vector_float left, right;
  for (uint16_t i = 0; n > 0; ++i) {
    vector_bool mask = asc_update_mask_b32(n);
    asc_loadalign(left, x + 64 * i);
    asc_loadalign(right, y + 64 * i);
    asc_mul_scalar(left, left, a[0], mask);
    asc_add(right, left, right, mask);
    asc_storealign(y + 64 * i, right, mask);
  }
}"""
AXPY = """
  const uint32_t n = args[2], first = get_block_idx(args) * n;
  __ubuf__ float x[256], y[256];
  __ubuf__ float *factor = (__ubuf__ float *)0x1000;
  factor[0] = get_block_idx(args) + 2;
  asc_copy_gm2ub(x, data<float>(args, 0) + first, 4 * n);
  asc_copy_gm2ub(y, data<float>(args, 1) + first, 4 * n);
  set_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);
  wait_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);
  axpy(x, y, factor, n);
  asc_sync_notify(PIPE_V, PIPE_MTE3, EVENT_ID1);
  asc_sync_wait(PIPE_V, PIPE_MTE3, EVENT_ID1);
  asc_copy_ub2gm(data<float>(args, 1) + first, y, 4 * n); // here
"""


def test_a_vector_kernel_gets_values_time_and_a_trace_with_its_lines():
    kernel, path = vector_kernel(AXPY, AXPY_FUNCTION)
    x, y = np.arange(600, dtype=np.float32), np.ones(600, np.float32)
    with tlasim.options(timing_only=True):
        timed = launch(kernel, x, 200, y, block_num=3)
    assert (y == 1).all()
    result = launch(kernel, x, 200, y, block_num=3)
    np.testing.assert_array_equal(y, np.repeat([2, 3, 4], 200) * x + 1)
    assert result.findings == []
    assert (result.timed, result.checked) == (True, True)
    assert result.cycles == timed.cycles > 0
    result.save_trace("trace.h5")
    with h5py.File("trace.h5") as trace:
        assert list(trace["events/line"][()]).count(line_of(path)) == 3


def test_a_saved_kernel_runs_only_if_allowed_and_needs_no_files():
    write("include/step.h", "#pragma once\nconstexpr int kStep = 3;\n")
    body = "data<int32_t>(args, 1)[get_block_idx(args)] = kStep * args[2] + get_block_num(args);"
    kernel, path = vector_kernel(body, "#include <step.h>", include_dirs=Path("include").resolve())
    x = tensor(np.zeros(2, np.int32))
    tla.compile(kernel, x, 5, x).save("kernel.bin", block_num=2)
    path.unlink()
    Path("include/step.h").unlink()

    def tla_sim(*flags, **keywords):
        command = [TLA_SIM, "kernel.bin", "--out", "out.h5", *flags]
        return subprocess.run(command, capture_output=True, text=True, **keywords)

    refused = tla_sim()
    assert refused.returncode == 2
    assert "--allow-native" in refused.stderr
    lacking = tla_sim("--allow-native", env={"PATH": str(Path.cwd())})
    assert lacking.returncode == 3
    assert "needs a C++ compiler" in lacking.stderr
    assert json.loads(tla_sim("--allow-native", "--json").stdout)["findings"] == []
    with h5py.File("out.h5") as out:
        assert out["y"][()].tolist() == [17, 17]


def test_editing_a_header_recompiles():
    header = write("common/value.h", "constexpr int kValue = 1;")
    body, before = "*data<int32_t>(args, 1) = kValue;", '#include "../common/value.h"'
    kernel, _ = vector_kernel(body, before, name="a folder; $x/k.cpp")
    y = np.zeros(1, np.int32)
    keys = []
    for value in (1, 2, 1):
        header.write_text(f"constexpr int kValue = {value};")
        compiled = tla.compile(kernel, tensor(y), 0, tensor(y))
        compiled(tensor(y), 0, tensor(y))
        assert y[0] == value
        keys.append(compiled.cache_key)
    assert keys[0] == keys[2] != keys[1]


def test_paths_start_at_the_declaring_file_and_records_describe_the_tensors():
    body = """auto *x = reinterpret_cast<__gm__ ChipTensor *>(args[0]);
      const int64_t facts[] = {x->ndims, x->shapes[0], x->shapes[1], x->strides[0], x->strides[1],
                               int(x->dtype), x->buffer.size, x->numel(), args[2],
                               int(4 * from_u64<float>(args[3]))};
      for (int i = 0; i < 10; ++i) data<int64_t>(args, 1)[i] = facts[i];"""
    write("project/kernels/k.cpp", f"#include <pto/pto-inst.hpp>\n{PRELUDE}{ENTRY} {{ {body} }}")
    script = write(
        "project/main.py",
        """import numpy as np, tlasim.tla as tla
@tla.kernel(external_source="kernels/k.cpp", core_type="aic")
def kernel(n: tla.Int32, x, a: tla.Float32, out):
    "A docstring is no body."
    ...
x, out = np.zeros((3, 5), np.float16), np.zeros(10, np.int64)
x, result = (tla.from_dlpack(a, layout_tag=tla.arch.RowMajor) for a in (x, out))
kernel(-7, x.mark_layout_dynamic(), 2.5, result)()
print(out.tolist())
""",
    )
    printed = subprocess.check_output([sys.executable, script], text=True)
    assert json.loads(printed) == [2, 3, 5, 5, 1, 1, 30, 15, -7, 10]


# c = max(a @ b.T, 0) for 32 x 32 matrices. Each vector core takes half of the rows.
CUBE = f"""{PRELUDE}{ENTRY} {{
  __cbuf__ half a1[1024], b1[1024];
  __ca__ half a0[1024];
  __cb__ half b0[1024];
  __cc__ float c0[1024];
  asc_set_gm2l1_nz_para(32ULL << 32 | 1 << 16 | 1);
  asc_copy_gm2l1_nd2nz(a1, data<half>(args, 0), 64, 0, 32, 32, 0, false);
  asc_copy_gm2l1_nd2nz(b1, data<half>(args, 1), 64, 0, 32, 32, 0, false);
  set_flag(PIPE_MTE2, PIPE_MTE1, EVENT_ID0);
  wait_flag(PIPE_MTE2, PIPE_MTE1, EVENT_ID0);
  asc_copy_l12l0a(a0, a1, 0, 0, 2, 2, 2, 2);
  asc_copy_l12l0b(b0, b1, 0, 0, 2, 2, 2, 2);
  set_flag(PIPE_MTE1, PIPE_M, EVENT_ID0);
  wait_flag(PIPE_MTE1, PIPE_M, EVENT_ID0);
  asc_mmad(c0, a0, b0, 32, 32, 32, 0, true, false, true);
  set_flag(PIPE_M, PIPE_FIX, EVENT_ID0);
  wait_flag(PIPE_M, PIPE_FIX, EVENT_ID0);
  auto *c = (__ubuf__ float *)0;
  asc_copy_l0c2ub(c, c0, 32, 32, 32, 32, 1, 0, 0, 0, NoQuant, 0, 0, 1, 0,0,0,0,0,0,0,0); // here
  asc_sync_intra_arrive(PIPE_FIX, 0);
  asc_sync_intra_arrive(PIPE_FIX, 16);
}}"""
VECTOR = f"""{PRELUDE}
__simd_vf__ inline void relu(__ubuf__ float *c) {{
  vector_bool all = asc_create_mask_b32(PAT_ALL);
  vector_float v;
  for (uint16_t i = 0; i < 8; ++i) {{
    asc_loadalign(v, c + 64 * i); // here
    asc_relu(v, v, all);
    asc_storealign(c + 512 + 64 * i, v, all);
  }}
}}
{ENTRY} {{
  auto *c = reinterpret_cast<__ubuf__ float *>(0);
  asc_sync_intra_wait(PIPE_V, 0);
  relu(c);
  set_flag(PIPE_V, PIPE_MTE3, EVENT_ID0);
  wait_flag(PIPE_V, PIPE_MTE3, EVENT_ID0);
  asc_copy_ub2gm(data<float>(args, 2) + 512 * get_sub_block_id(args), c + 512, 2048);
}}"""


def mixed_problem(vector_source, dual):
    cube, vector = write("cube.cpp", CUBE), write("vector.cpp", vector_source)

    @tla.kernel(core_type="mixed", aic_source=cube, aiv_source=vector, dual_aiv_dispatch=dual)
    def kernel(a, b, c): ...

    a, b = np.random.default_rng(0).integers(-4, 5, (2, 32, 32)).astype(np.float16)
    return kernel, a, b, np.full((32, 32), -1, np.float32)


@pytest.mark.parametrize(("dual", "rows"), [(True, 32), (False, 16)])
def test_a_mixed_kernel_runs_on_one_vector_core_or_both(dual, rows):
    kernel, a, b, c = mixed_problem(VECTOR, dual)
    result = launch(kernel, a, b, c)
    assert [f for f in result.findings if dual or f.kind != "flag"] == []
    np.testing.assert_array_equal(c[:rows], np.maximum(a @ b.T, 0)[:rows])
    assert (c[rows:] == -1).all()


def test_a_mixed_kernel_without_its_flag_races():
    with pytest.raises(tla.TlaExecutionError) as raised:
        launch(*mixed_problem(VECTOR.replace("asc_sync_intra_wait(PIPE_V, 0);", ""), True))
    race = next(finding for finding in raised.value.findings if finding.kind == "race")
    places = {(Path(place.file).name, place.line) for place in race.locations}
    assert {(name, line_of(Path(name))) for name in ("cube.cpp", "vector.cpp")} <= places


def test_registers_spill_and_scalars_see_the_functions_own_stores():
    function = """__simd_vf__ inline void work(__ubuf__ int32_t *p) {
      vector_int32_t v[40], sum;
      vector_bool masks[10], all = asc_create_mask_b32(PAT_ALL);
      for (uint32_t i = 0; i < 10; ++i) { uint32_t n = i + 1; masks[i] = asc_update_mask_b32(n); }
      for (int i = 0; i < 40; ++i) asc_arange(v[i], i);
      asc_duplicate_scalar(sum, 0);
      for (int i = 0; i < 40; ++i) {
        asc_or(v[i], v[i], v[i], masks[i % 10]);
        asc_add(sum, sum, v[i], all);
      }
      asc_storealign(p, sum, all);
      asc_mem_bar(VST_LD);
      p[64] = p[0] + 1;
      asc_add_scalar(sum, sum, p[1], all);
      asc_storealign(p + 72, sum, all);
    }"""
    body = """__ubuf__ int32_t p[136];
      work(p);
      pipe_barrier(PIPE_ALL);
      for (int i = 0; i < 136; ++i) data<int32_t>(args, 1)[i] = p[i];"""
    y = np.zeros(136, np.int32)
    launch(vector_kernel(body, function)[0], y, 0, y)
    lane = np.arange(64)
    total = sum(np.where(lane <= i % 10, lane + i, 0) for i in range(40))
    assert (y[:64].tolist(), y[64]) == (total.tolist(), total[0] + 1)
    assert y[72:].tolist() == (total + total[1]).tolist()


def test_threads_meet_at_their_barrier():
    function = """#include "simt_api/asc_simt.h"
    __simt_vf__ inline void reverse(__gm__ int32_t *x, __ubuf__ int32_t *t, __gm__ int32_t *y) {
      t[threadIdx.x] = x[threadIdx.x];
      asc_syncthreads();
      y[threadIdx.x] = t[blockDim.x - 1 - threadIdx.x];
    }"""
    body = """__ubuf__ int32_t t[100];
      asc_vf_call<reverse>(dim3(100), data<int32_t>(args, 0), t, data<int32_t>(args, 1));"""
    x, y = np.arange(100, dtype=np.int32), np.zeros(100, np.int32)
    launch(vector_kernel(body, function)[0], x, 0, y)
    np.testing.assert_array_equal(y, x[::-1])


FAULTS = [
    ("y[1 << 20] = 1;", "out_of_bounds", "byte 4194304 of tensor 'y', which has 64 bytes"),
    ("y[0] = y[1], y[16] = 0;", "out_of_bounds", "bytes 64 to 67 of tensor 'y'"),
    ("y[0] = *(int32_t *)8;", "out_of_bounds", "in no tensor"),
    ("y[0] = *(__cbuf__ int32_t *)64;", "out_of_bounds", "byte 64 of l1"),
    ("asc_copy_gm2ub((__ubuf__ int32_t *)0, y, 96);", "out_of_bounds", "tensor 'y'"),
    ("asc_copy_gm2ub((__ubuf__ int32_t *)4, y, 32);", "misaligned", "multiple of 32"),
    ("asc_copy_ub2gm(y, (__ubuf__ int32_t *)0, 32);", "uninitialized", ""),
    ("__ubuf__ char large[1 << 20];", "out_of_bounds", "'large'"),
    ("wait_flag(PIPE_V, PIPE_MTE3, EVENT_ID0);", "deadlock", ""),
    ("set_flag(PIPE_M, PIPE_V, EVENT_ID0);", "operand", "a vector core has no pipe M"),
    ("asc_create_mask_b32(PAT_H);", "operand", "not allowed in a vector function"),
    ("asc_lock(PIPE_V, 0, ASC_LOCK_NON_BLOCK);", "operand", "only locks that block"),
    ("__builtin_trap();", "operand", "stopped"),
]


@pytest.mark.parametrize("number", range(len(FAULTS)), ids=[fault[0] for fault in FAULTS])
def test_a_fault_is_a_finding_at_its_line(number):
    cases = [f"if (args[2] == {i}) {{ {text} }} // {i}." for i, (text, _, _) in enumerate(FAULTS)]
    body = "\n".join(["auto *y = data<int32_t>(args, 1);", *cases])
    kernel, path = vector_kernel(body, name="../faults.cpp")  # one build serves all
    x, y = np.zeros((2, 16), np.int32)
    with tlasim.options(strict=True):
        finding = error_of(kernel, x, number, y)
    assert finding.kind == FAULTS[number][1]
    assert FAULTS[number][2] in finding.message
    assert (str(path), line_of(path, f"// {number}.")) in [
        (place.file, place.line) for place in finding.locations
    ]


def test_an_endless_loop_can_be_interrupted():
    kernel, _ = vector_kernel("for (volatile int i = 0;; i = 1) {}")
    x = tensor(np.zeros(1, np.int32))
    compiled = tla.compile(kernel, x, 0, x)
    former = signal.signal(signal.SIGALRM, signal.default_int_handler)
    start = time.process_time()
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            compiled(x, 0, x)
    finally:
        signal.signal(signal.SIGALRM, former)
    assert time.process_time() - start < 5


@pytest.mark.parametrize(
    ("body", "before", "words"),
    [
        ("undeclared(); // here", "", "undeclared"),
        ("", '#include "absent.h" // here', "absent.h"),
        ("", "__ubuf__ float everywhere[8]; // here", "must be declared in a function"),
        ("TLOAD(args, args); // here", "#include <pto/pto-inst.hpp>", "pto-isa in `include_dirs`"),
    ],
)
def test_an_error_in_the_cpp_names_its_line(body, before, words):
    kernel, path = vector_kernel(body, before)
    x = tensor(np.zeros(1, np.int32))
    with pytest.raises(tla.TlaKernelCompileError, match=words) as raised:
        tla.compile(kernel, x, 0, x)
    assert f"{path}:{line_of(path)}:" in str(raised.value)


def test_a_source_without_the_entry_is_refused():
    @tla.kernel(external_source=write("k.cpp", "void other() {}"), core_type="aiv")
    def kernel(): ...

    with pytest.raises(tla.TlaKernelCompileError, match=r"k\.cpp:1: it does not define"):
        tla.compile(kernel)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        (dict(external_source="absent.cpp", core_type="aiv"), "absent.cpp is missing"),
        (dict(external_source=__file__), "`core_type` must be"),
        (dict(external_source=3, core_type="aic"), "must be a path"),
        (dict(aic_source=__file__, core_type="mixed"), "`aic_source` and `aiv_source`"),
        (dict(external_source=__file__, core_type="aiv", dual_aiv_dispatch=True), "needs core_t"),
        (dict(external_source=__file__, core_type="aiv", include_dirs=["absent"]), "no folder"),
        (dict(external_source=__file__, core_type="aiv", auto_sync="v0"), "auto_sync"),
    ],
)
def test_a_bad_declaration_names_its_line(keywords, words):
    def kernel(): ...

    with pytest.raises(tla.TlaCoreAPIError, match=words) as raised:
        tla.kernel(**keywords)(kernel)
    assert f"{__file__}:{kernel.__code__.co_firstlineno}:" in str(raised.value)


def test_a_body_is_refused_at_its_line():
    def kernel(x):
        x[0] = 1  # here

    with pytest.raises(tla.TlaCoreAPIError, match=r"must be `\.\.\.`") as raised:
        tla.kernel(external_source=__file__, core_type="aiv")(kernel)
    assert f"{__file__}:{marked_line(kernel)[0]}:" in str(raised.value)


# As much of the tile library as the simulator itself calls.
TILE_LIBRARY = """#pragma once
#include <cstdlib>
#define __gm__
#define __aicore__
#define __global__
namespace pto {
enum class NPUArch { A2A3, A5 };
struct NPUMemoryModel {
  static NPUMemoryModel Instance() { return {}; }
  void Initialize(NPUArch) {}
};
namespace cpu_sim {
struct Config { bool initialized; unsigned num_cores; };
inline Config &runtime_config() { static Config config; return config; }
inline void register_hooks(void *, void *) {}
inline void set_execution_context(unsigned, unsigned, unsigned) {}
}
inline void TDOUBLE(float *y, const float *x, int n) { if (n < 0) abort(); y[n] = 2 * x[n]; }
}"""


def test_a_tile_kernel_gives_values_but_no_time():
    library = write("pto-isa/include/pto/pto-inst.hpp", TILE_LIBRARY)
    body = (
        "pto::TDOUBLE(data<float>(args, 1), data<float>(args, 0), args[2] + get_block_idx(args));"
    )
    before = "#include <pto/pto-inst.hpp>"
    kernel, _ = vector_kernel(body, before, include_dirs=[library.parents[1]])
    x, y = np.arange(4, dtype=np.float32), np.zeros(4, np.float32)
    result = launch(kernel, x, 1, y, block_num=2)
    assert y.tolist() == [0, 2, 4, 0]
    assert (result.timed, result.checked, math.isnan(result.time_us)) == (False, False, True)
    with pytest.raises(tlasim.errors.TlaError, match="neither timed nor checked"):
        result.save_trace("trace.h5")
    assert "Aborted" in error_of(kernel, x, -1, y).message
    assert "past the end of tensor 'y'" in error_of(kernel, x, 4, y).message


FUNCTIONS = """#include "kernel_operator.h"
extern "C" [aicore] void fetch(uint64_t from, uint64_t to, int32_t count) {
  AscendC::GlobalTensor<float> source;
  source.SetGlobalBuffer(reinterpret_cast<__gm__ float *>(from));
  AscendC::LocalTensor<float> target(AscendC::TPosition::VECCALC, uint32_t(to), count);
  AscendC::DataCopy(target, source, count);
}
extern "C" __aicore__ void poke(__ubuf__ float *at, float value) { *at = value; }
"""
IN_GM = tla.Pointer[tla.Float32, tla.AddressSpace.gm]
IN_UB = tla.Pointer[tla.Float32, tla.AddressSpace.ub]


@tla.extern(source=FUNCTIONS)
def fetch(source: IN_GM, target: IN_UB, count: tla.Int32) -> None: ...


@tla.extern(source=FUNCTIONS, name="poke")
def set_element(at: IN_UB, value: tla.Float32) -> None: ...


@tla.kernel
def copy_through_cpp(x: tla.Tensor, y: tla.Tensor, waits: tla.Constexpr[bool]):
    buffer = tla.allocate(64, tla.Float32, tla.AddressSpace.ub, 256)
    tile = tla.make_tensor_like(buffer, x, tla.arch.RowMajor)
    with tla.vector():
        fetch(x.ptr, buffer, 64)
        if waits:
            tla.pipe_barrier(tla.pipes.ALL)
            for i in tla.range(3):
                set_element(buffer + 2 * i, 0.5)
        tla.copy(y, tile)  # here


def test_a_kernel_calls_cpp_whose_instructions_are_checked_with_its_own():
    x, y = np.arange(64, dtype=np.float32), np.zeros(64, np.float32)
    result = launch(copy_through_cpp, x, y, True)
    assert y.tolist() == [0.5, 1, 0.5, 3, 0.5, *range(5, 64)]
    assert result.findings == []
    result.save_trace("trace.h5")
    race = error_of(copy_through_cpp, x, y, False)
    assert (race.kind, race.buffer) == ("race", "buffer")
    assert {6, marked_line(copy_through_cpp)[0]} <= {place.line for place in race.locations}


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: fetch(x, x.ptr, 1), "such as tensor.ptr"),
        (lambda x: fetch(x.ptr, x.ptr, 1), "a pointer to Float32 in ub"),
        (lambda x: fetch(x.ptr), "expects 3 arguments"),
    ],
)
def test_a_bad_call_of_cpp_is_refused(call, words):
    @tla.kernel
    def kernel(x: tla.Tensor):
        with tla.vector():
            call(x)

    with pytest.raises(tla.TlaCoreAPIError, match=words):
        launch(kernel, np.zeros(4, np.float32))


def test_a_bad_extern_declaration_is_refused():
    with pytest.raises(tla.TlaCoreAPIError, match="the text of C"):
        tla.extern(source=" ")
    with pytest.raises(tla.TlaCoreAPIError, match="C identifier"):
        tla.extern(source=FUNCTIONS, name="f(); g")(lambda: None)
    with pytest.raises(tla.TlaCoreAPIError, match="annotate `x`"):
        tla.extern(source=FUNCTIONS, name="f")(lambda x: None)
