"""C++ over the 910B's calls. The operands here are worked out from the vendor's manual, and the
values with NumPy, so neither depends on what the emitter writes."""

import numpy as np
import pytest
from kernel_helpers import launch
from test_hand_written import ENTRY, PRELUDE, error_of, line_of, vector_kernel, write

import tlasim
import tlasim.tla as tla


@pytest.fixture(autouse=True)
def on_the_910b():
    with tlasim.options(platform="a2a3sim"):
        yield


# `x` has 20 rows of 1000. Each step leaves its result in `out`, which starts as -1.
STEPS = {
    "asc_add(out, in, in + 8, 17000)": lambda x: x[:17000] + x[8:17008],
    "asc_sub_scalar(out, in, 1.5f, 70); asc_sync_pipe(PIPE_V); asc_relu(out, out, 70)": (
        lambda x: np.maximum(x[:70] - 1.5, 0)
    ),
    # The count of 3 stays behind, and is then the mask of lanes 0 and 1.
    "asc_abs(out + 64, in, 3); asc_mul(out, in, in, 1, 1, 1, 1, 8, 8, 8)": (
        lambda x: [*x[:2] ** 2, *[-1] * 62, *abs(x[:3])]
    ),
    "asc_set_vector_mask(0, 0xFFFF); asc_max(out, in, in + 800, 3, 1, 2, 0, 2, 5, 1)": (
        lambda x: np.maximum(
            x[np.add.outer(40 * np.arange(3), np.r_[0:8, 16:24])],
            x[np.add.outer(800 + 8 * np.arange(3), np.r_[0:8, 0:8])],
        )
    ),
    "asc_set_mask_count(); asc_set_vector_mask(0, 100); asc_abs(out, in, 1, 1, 1, 8, 16)": (
        lambda x: abs(x[np.r_[0:64, 128:164]])
    ),
    "asc_repeat_reduce_sum(out, in, 150)": lambda x: [
        p.sum() for p in np.split(x[:150], [64, 128])
    ],
    "asc_repeat_reduce_max_value_index(out, in, 2, 2, 1, 16)": lambda x: [
        *(x[:64].max(), np.uint32(x[:64].argmax()).view("f4"), -1, -1),
        *(x[128:192].max(), np.uint32(x[128:192].argmax()).view("f4")),
    ],
    "asc_mul_scalar_sync(out, in, 1000.1f, 200); asc_float2half_sync(halves, out, 200);"
    "asc_half2float(out, halves, 200)": lambda x: (x[:200] * np.float32(1000.1)).astype("f2"),
    "asc_gt_scalar_sync(bits, in, 0.0f, 1, 1, 1, 8, 8); asc_set_cmp_mask(bits);"
    "asc_sync_pipe(PIPE_V); asc_select(out, in, in + 64, 64)": (
        lambda x: np.where(x[:64] > 0, x[:64], x[64:128])
    ),
    "asc_brcb((__ubuf__ uint32_t *)out, (__ubuf__ uint32_t *)in, 1, 8, 2)": (
        lambda x: np.repeat(x[:16], 8)
    ),
    "asc_copy_ub2ub(out, in, 2, 9, 3, 0)": lambda x: x[np.r_[0:72, 96:168]],
    "asc_copy_gm2ub(out, x, 2, 2, 123, 1)": lambda x: [*x[:16], *[-1] * 8, *x[1000:1016]],
    "asc_copy_gm2ub_align(out, x + 1, 2, 12, 0, 0, 3988, 1)": lambda x: [
        *(*x[1:4], *[x[1]] * 5, *[-1] * 8),
        *(*x[1001:1004], *[x[1001]] * 5),
    ],
}
CASES = "".join(f"case {number}: {step}; break;\n" for number, step in enumerate(STEPS))
VECTOR = f"""
  __ubuf__ float in[20000], out[20000];
  __ubuf__ half halves[256];
  __ubuf__ uint8_t bits[32];
  __gm__ float *x = data<float>(args, 0), *y = data<float>(args, 1);
  asc_duplicate(out, -1.0f, 20000);
  asc_copy_gm2ub_sync(in, x, sizeof in);
  asc_init();
  switch (args[2]) {{
    {CASES}
    case -1: asc_exp(out, in, 64);
             asc_add(out, out, in, 64); break; // race
    case -2: asc_copy_gm2ub(out, x, 40); break; // 32-byte
    case -3: asc_select(out, in, in, 64); break; // asc_set_cmp_mask
    case -4: asc_copy_gm2ub_align(out, x, 1, 12, 0, 5, 0, 0); break; // pads
    case -5: asc_abs(out + 1, in, 64); break; // multiple of 32
    case -6: asc_copy_ub2gm_align(y + 1, in, 2, 12, 0, 0, 1, 8); return;
  }}
  asc_sync();
  asc_copy_ub2gm(y, out, sizeof out);
"""
X = np.random.default_rng(0).integers(-99, 100, 20_000).astype(np.float32)


def test_vector_calls_read_their_operands_as_the_manual_says():
    kernel, _ = vector_kernel(VECTOR)
    for number, (step, reference) in enumerate(STEPS.items()):
        y, expected = np.zeros_like(X), np.full_like(X, -1)
        with np.errstate(over="ignore"):
            values = np.ravel(reference(X))
        expected[: values.size] = values
        result = launch(kernel, X, number, y)
        assert (result.chip, result.findings) == ("Ascend910B2", []), step
        np.testing.assert_array_equal(y, expected, step)
    y = np.zeros_like(X)
    launch(kernel, X, -6, y)
    assert y[:10].tolist() == [0, *X[:3], 0, 0, *X[16:19], 0]
    # 17000 elements are 266 repeats, each of at least a cycle.
    assert launch(kernel, X, 0, y).cycles - launch(kernel, X, 99, y).cycles >= 266


def test_a_fault_in_a_vector_call_has_its_line():
    kernel, path = vector_kernel(VECTOR)
    causes = ["race", "32-byte", "asc_set_cmp_mask", "pads", "multiple of 32"]
    for number, cause in enumerate(causes, 1):
        finding = error_of(kernel, X, -number, np.zeros_like(X))
        assert cause in f"{finding.kind} {finding.message}"
        assert line_of(path, f"// {cause}") in [place.line for place in finding.locations]


# Leaves a @ b in c, for a of 32 x 48 and b of 48 x 64, each loaded in one of several forms.
CUBE = f"""{PRELUDE}
template <class T> __aicore__ void multiply(__gm__ int64_t *args, int form) {{
  constexpr int per = 32 / sizeof(T), deep = 48 / per;
  auto *a1 = (__cbuf__ T *)0, *b1 = (__cbuf__ T *)0x4000;
  auto *a0 = (__ca__ T *)0;
  auto *b0 = (__cb__ T *)0;
  auto *c0 = (__cc__ float *)0;
  __gm__ T *a = data<T>(args, 0), *b = data<T>(args, 1);
  auto image = [](uint16_t height, uint16_t width) {{
    asc_l13d_fmatrix_config config;
    config.l1_height = height;
    config.l1_width = width;
    asc_set_l13d_fmatrix(config);
  }};
  if (form == 0) // a row of fractals is a matrix of its own, so a arrives as zZ
    asc_copy_gm2l1_nd2nz(a1, a, 2, 16, 48, 16 * 48, 48, 16, 1, 16 * 48);
  else if (form == 1)
    asc_copy_gm2l1_nd2nz(a1, a, 1, 32, 48, 0, 48, 32, 1, 1);
  else // a is given as 48 x 32
    asc_copy_gm2l1_nd2nz(a1, a, 1, 48, 32, 0, 32, 48, 1, 1);
  asc_copy_gm2l1_nd2nz_sync(b1, b, 1, 48, 64, 0, 64, 48, 1, 1);
  if (form == 0) {{
    asc_copy_l12l0a(a0, a1, 0, deep, 1, 0);
    asc_copy_l12l0a(a0 + 16 * 48, a1, deep, deep, 1, 0);
    for (int n = 0; n < 4; ++n)
      asc_copy_l12l0b_trans(b0 + 256 * n, b1, 3 * n, 3, 1, 3, false, 0);
  }} else {{
    form == 1 ? image(4, 8) : image(1, 48);
    int rows = form == 1 ? 32 : 48, columns = 80 - rows;
    asc_copy_l12l0a(a0, a1, columns, rows, 0, 0, 1, 1, 1, 1, 1, 1, 0, 0, form == 2, 0, columns);
    image(1, 48);
    asc_copy_l12l0b(b0, b1, 64, 48, 0, 0, 1, 1, 1, 1, 1, 1, 0, 0, false, 0, 64);
  }}
  asc_sync_notify(PIPE_MTE1, PIPE_M, EVENT_ID0);
  asc_sync_wait(PIPE_MTE1, PIPE_M, EVENT_ID0);
  asc_mmad_sync(c0, a0, b0, 32, 48, 64, 0, false, false, true);
  asc_set_l0c_copy_params(2, 4, 32); // the left and the right half of c
  asc_copy_l0c2gm(data<float>(args, 2), c0, 32, 32, 64, 32, 0, NoQuant, 0, false, true); // here
  asc_copy_l0c2gm(data<half>(args, 3), c0, 64, 32, 40, 32, 0, F322F16, 1, false, false);
}}
{ENTRY} {{
  if (reinterpret_cast<__gm__ ChipTensor *>(args[0])->buffer.size == 2 * 32 * 48)
    multiply<half>(args, args[5]);
  else
    multiply<float>(args, args[5]);
  asc_sync_block_arrive(PIPE_FIX, 3);
}}"""
# Each vector core doubles half of c.
DOUBLE = f"""{PRELUDE}{ENTRY} {{
  __ubuf__ float c[1024];
  int first = 1024 * get_sub_block_id(args);
  if (args[6]) asc_sync_block_wait(PIPE_V, 3);
  asc_copy_gm2ub(c, data<float>(args, 2) + first, 4096); // here
  asc_sync_mte2(0);
  asc_add_sync(c, c, c, 1024);
  asc_copy_ub2gm(data<float>(args, 4) + first, c, 4096);
}}"""


def test_a_mixed_kernel_loads_its_operands_in_every_form():
    cube, vector = write("cube.cpp", CUBE), write("vector.cpp", DOUBLE)

    @tla.kernel(core_type="mixed", aic_source=cube, aiv_source=vector, dual_aiv_dispatch=True)
    def kernel(a, b, c, fractals, doubled, form: tla.Int32, waits: tla.Int32): ...

    rng = np.random.default_rng(0)
    a, b = rng.integers(-4, 5, (32, 48)), rng.integers(-4, 5, (48, 64))
    for dtype, forms in (("f2", [0, 1, 2]), ("f4", [1, 2])):
        for form in forms:
            left = np.ascontiguousarray(a.T if form == 2 else a, dtype).ravel()
            c, doubled = np.zeros((2, 32, 64), np.float32)
            fractals = np.zeros((4, 40, 16), np.float16)
            arguments = left, b.astype(dtype), c, fractals.reshape(-1), doubled, form
            assert launch(kernel, *arguments, 1).findings == []
            np.testing.assert_array_equal(doubled, 2 * a @ b, f"{dtype} {form}")
            columns = np.maximum(a @ b, 0).reshape(32, 4, 16).transpose(1, 0, 2)
            np.testing.assert_array_equal(fractals[:, :32], columns)

    with pytest.raises(tla.TlaExecutionError) as raised:
        launch(kernel, *arguments, 0)
    race = next(finding for finding in raised.value.findings if finding.kind == "race")
    assert {line_of(cube), line_of(vector)} <= {place.line for place in race.locations}
