"""c = a @ b with microscaled (MX) operands, on the cube cores of the Ascend 950.

The elements are fp8 or fp4, and each run of 32 along k shares a power of two as its scale. The
scales follow the elements into L1, and one copy takes both on to L0.
"""

from dataclasses import dataclass

import numpy as np

import buffering as buf
import harness
import tlasim.tla as tla
from tiles import ceil_div, copy_to, part

TILE = 128
RUN = 32


@tla.kernel
def mx_matmul(
    a: tla.Tensor, a_scale: tla.Tensor, b: tla.Tensor, b_scale: tla.Tensor, c: tla.Tensor
) -> None:
    a_l1 = buf.allocate_pair((TILE, TILE), a.ptr.dtype, tla.AddressSpace.l1)
    b_l1 = buf.allocate_pair((TILE, TILE), b.ptr.dtype, tla.AddressSpace.l1)
    a_scale_l1 = buf.allocate_pair((TILE, TILE // RUN), tla.Float8E8M0, tla.AddressSpace.l1)
    b_scale_l1 = buf.allocate_pair((TILE // RUN, TILE), tla.Float8E8M0, tla.AddressSpace.l1)
    a_l0 = buf.allocate_pair((TILE, TILE), a.ptr.dtype, tla.AddressSpace.l0a)
    b_l0 = buf.allocate_pair((TILE, TILE), b.ptr.dtype, tla.AddressSpace.l0b)
    c_l0 = tla.allocate((TILE, TILE), tla.Float32, tla.AddressSpace.l0c, 1024)
    (m, k), n = a.origin_shape, b.origin_shape[1]
    across = ceil_div(n, TILE)
    l1 = buf.Handover("l1", tla.pipes.MTE2, tla.pipes.MTE1)
    l0 = buf.Handover("l0", tla.pipes.MTE1, tla.pipes.CUBE)

    with tla.cube():
        buf.prime(l1, l0)
        turn = tla.Int32(0)
        for t in tla.range(tla.arch.block_idx(), ceil_div(m, TILE) * across, tla.arch.block_num()):
            row, column = t // across * TILE, t % across * TILE
            c_gm = part(c, row, column, TILE, TILE)
            total = tla.make_tensor_like(c_l0, c_gm)

            for k1 in tla.range(0, k, TILE):
                a_scale_gm = part(a_scale, row, k1 // RUN, TILE, TILE // RUN)
                b_scale_gm = part(b_scale, k1 // RUN, column, TILE // RUN, TILE)
                a_scale1 = tla.make_tensor_like(
                    buf.pick(a_scale_l1, turn), a_scale_gm, tla.arch.zZMxScale
                )
                b_scale1 = tla.make_tensor_like(
                    buf.pick(b_scale_l1, turn), b_scale_gm, tla.arch.nNMxScale
                )
                buf.begin_fill(l1, turn)
                a1 = copy_to(buf.pick(a_l1, turn), part(a, row, k1, TILE, TILE))
                b1 = copy_to(buf.pick(b_l1, turn), part(b, k1, column, TILE, TILE))
                tla.copy(a_scale1, a_scale_gm)
                tla.copy(b_scale1, b_scale_gm)
                buf.end_fill(l1, turn)

                a0 = tla.make_tensor_like(buf.pick(a_l0, turn), a1)
                b0 = tla.make_tensor_like(buf.pick(b_l0, turn), b1)
                buf.begin_use(l1, turn)
                buf.begin_fill(l0, turn)
                tla.copy(a0, a1, scale=a_scale1)
                tla.copy(b0, b1, scale=b_scale1)
                buf.end_use(l1, turn)
                buf.end_fill(l0, turn)

                buf.begin_use(l0, turn)
                progress = buf.COMPLETE if k1 + TILE >= k else buf.MORE_TO_COME
                tla.mmad_mx(total, a0, b0, init_c=k1 == 0, unit_flag=progress)
                buf.end_use(l0, turn)
                turn += 1

            tla.copy(c_gm, total, tla.params.CopyL0C2DstParams(unit_flag=buf.COMPLETE))
        buf.drain(l1, l0)


@dataclass(frozen=True)
class Format:
    element_type: type[tla.Numeric]
    mantissa_bits: int
    bias: int
    finite_codes: int

    def magnitudes(self) -> harness.Array:
        """The value of each code that is finite and has no sign, in rising order."""
        exponent, mantissa = np.divmod(np.arange(self.finite_codes), 1 << self.mantissa_bits)
        fraction = (exponent > 0) + mantissa / (1 << self.mantissa_bits)
        return np.asarray(np.ldexp(fraction, np.maximum(exponent, 1) - self.bias))


FORMATS = {"fp8": Format(tla.Float8E4M3FN, 3, 7, 127), "fp4": Format(tla.Float4E2M1, 1, 1, 8)}


def quantise(x: harness.Array, form: Format) -> tuple[harness.Array, harness.Array, harness.Array]:
    """The bytes of the elements and of the scales along each row, and the values they stand for."""
    table, bits = form.magnitudes(), form.element_type.width
    runs = x.reshape(len(x), -1, RUN)
    exponents = np.ceil(np.log2(np.abs(runs).max(axis=-1, keepdims=True) / table[-1]))
    nearest = np.searchsorted((table[:-1] + table[1:]) / 2, np.abs(runs) / 2**exponents)
    values = np.copysign(table[nearest], runs) * 2**exponents
    codes = (nearest | (runs < 0) << (bits - 1)).astype(np.uint8).reshape(x.shape)
    if bits == 4:
        codes = codes[:, ::2] | codes[:, 1::2] << 4
    return codes, (exponents[..., 0] + 127).astype(np.uint8), values.reshape(x.shape)


def prepare(
    m: int = 500, n: int = 600, k: int = 704, dtype: str = "fp8", blocks: int = 20, seed: int = 0
) -> harness.Problem:
    if k % (2 * RUN) or dtype not in FORMATS:
        raise ValueError(f"k must be a multiple of {2 * RUN}, and the type fp8 or fp4")
    rng, form = np.random.default_rng(seed), FORMATS[dtype]
    a_codes, a_scale, a = quantise(harness.random_array(rng, (m, k), "float32"), form)
    b_codes, b_scale, b = quantise(harness.random_array(rng, (n, k), "float32"), form)
    c = harness.unwritten((m, n), "float32")
    tensors = [
        tla.from_dlpack(array, layout_tag=tag, origin_shape=shape, element_type=element_type)
        for array, tag, shape, element_type in (
            (a_codes, tla.arch.RowMajor, (m, k), form.element_type),
            (a_scale, tla.arch.RowMajorMxScaleA, (m, k // RUN), tla.Float8E8M0),
            (b_codes, tla.arch.ColumnMajor, (k, n), form.element_type),
            (b_scale, tla.arch.ColMajorMxScaleB, (k // RUN, n), tla.Float8E8M0),
        )
    ]
    arguments = *tensors, harness.tensor(c)
    compiled = tla.compile(mx_matmul, *arguments)
    tolerance = harness.rounding_error("float32")
    return harness.Problem(compiled, arguments, blocks, (a, b.T), c, np.matmul, tolerance)


if __name__ == "__main__":
    harness.main(prepare)
