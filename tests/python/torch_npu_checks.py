"""Run by test_torch_npu.py, under tla-run --chip Ascend950PR_9579."""

import copy
import ctypes
import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import torch_npu

VALUES = np.arange(6, dtype=np.float32).reshape(2, 3)


def on_cpu():
    return torch.tensor(VALUES)


def assert_on_npu(tensor, expected, index=0):
    assert (tensor.device.type, tensor.device.index) == ("npu", index)
    assert tensor.is_npu and not tensor.is_cpu and tensor.get_device() == index
    np.testing.assert_array_equal(tensor.detach().cpu().numpy(), expected)


@pytest.mark.parametrize("device", ["npu", "npu:0", 0, torch.device("npu"), torch.device("npu", 0)])
def test_factories(device):
    assert_on_npu(torch.zeros(2, device=device), [0, 0])
    assert_on_npu(torch.full((2,), 7, dtype=torch.int8, device=device), [7, 7])
    assert_on_npu(torch.arange(3, device=device), [0, 1, 2])
    assert_on_npu(torch.linspace(0, 1, 3, device=device), [0, 0.5, 1])
    assert_on_npu(torch.tensor([4, 5], device=device), [4, 5])
    assert_on_npu(torch.ones_like(on_cpu(), device=device), np.ones((2, 3)))
    assert_on_npu(on_cpu().new_ones(2, device=device), [1, 1])


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        (lambda x: 1 - x * 2, 1 - VALUES * 2),
        (lambda x: x.T.contiguous()[1:], VALUES.T[1:]),
        (lambda x: x.view(-1).half(), VALUES.ravel()),
        (lambda x: x.to(torch.int32), VALUES),
        (lambda x: x.type(torch.int32), VALUES),
        (lambda x: x[x > 3], [4, 5]),
        (lambda x: x.max(dim=1).indices, [2, 2]),
        (lambda x: x.split(1)[1], VALUES[1:]),
        (lambda x: next(iter(x)), VALUES[0]),
        (lambda x: x.add_(1), VALUES + 1),
        (lambda x: x.data, VALUES),
        (lambda x: x.new_tensor([9]), [9]),
        (lambda x: torch.cat([x, x]), np.vstack([VALUES, VALUES])),
        (lambda x: torch.ones(1, device=x.device), [1]),
        (lambda x: torch.tensor(2.0) * x, 2 * VALUES),
        (lambda x: x.half() @ x.half().T, VALUES @ VALUES.T),
        (lambda x: x.half().sqrt_(), np.sqrt(VALUES).astype(np.float16)),
        (lambda x: on_cpu().type_as(x), VALUES),
        (lambda x: on_cpu().to(x), VALUES),
        (lambda x: x.npu(), VALUES),
        (torch.zeros_like, 0 * VALUES),
        (torch.as_tensor, VALUES),
        (torch.nn.functional.relu, VALUES),
        (copy.copy, VALUES),
        (copy.deepcopy, VALUES),
    ],
)
def test_results_stay_on_the_device(operation, expected):
    assert_on_npu(operation(on_cpu().npu(3)), expected, index=3)


def test_cpu_tensors_stay_on_the_cpu():
    npu, cpu = on_cpu().npu(), torch.zeros(2, 3)
    results = [cpu.copy_(npu), cpu.view_as(npu), npu.to("cpu"), npu.to(cpu), npu.type_as(cpu)]
    results += [torch.zeros_like(npu, device="cpu"), torch.as_tensor(npu, device="cpu")]
    for result in results:
        assert type(result) is torch.Tensor
        assert result.device == torch.device("cpu") and not result.is_npu
    np.testing.assert_array_equal(cpu.numpy(), VALUES)


@pytest.mark.parametrize(
    "transfer",
    [
        lambda x: x.npu(),
        lambda x: x.to("npu", torch.float32),
        lambda x: x.to(device="npu:0", non_blocking=True),
        lambda x: x.pin_memory().npu(non_blocking=True),
        lambda x: torch.empty(2, 3, pin_memory=True).copy_(x).npu(),
        lambda x: torch.as_tensor(x, device="npu"),
        lambda x: torch.as_tensor(x.numpy(), device="npu"),
    ],
)
def test_transfers_copy(transfer):
    cpu = on_cpu()
    npu = transfer(cpu)
    cpu.zero_()
    npu.cpu().zero_()
    assert_on_npu(npu, VALUES)
    assert not cpu.is_npu
    assert npu.npu() is npu and npu.to("npu") is npu
    assert npu.to("npu:1").data_ptr() != npu.data_ptr()


def test_a_kernel_can_reach_the_memory():
    tensor = torch.zeros(3, device="npu")
    ctypes.c_float.from_address(tensor[1:].data_ptr()).value = 5
    assert_on_npu(tensor, [0, 5, 0])
    assert np.from_dlpack(tensor).ctypes.data == tensor.data_ptr()


def test_numpy_is_refused_as_on_a_board():
    for convert in (np.asarray, lambda x: x.numpy()):
        with pytest.raises(TypeError, match=r"Tensor\.cpu\(\)"):
            convert(on_cpu().npu())


def test_printing():
    tensor = torch.tensor([1, 2], dtype=torch.int8, device="npu:1")
    assert str(tensor) == f"{tensor}" == "tensor([1, 2], device='npu:1', dtype=torch.int8)"
    assert repr(tensor.sum()) == "tensor(3, device='npu:1')"
    assert f"{tensor[0] / 4:.1e} {tensor.device}" == "2.5e-01 npu:1"
    assert repr(tensor.device) == "device(type='npu', index=1)"
    assert isinstance(tensor.device, torch.device) and tensor.device == torch.device("npu:1")


def test_comparisons():
    tensor = on_cpu().npu()
    assert torch.equal(tensor, tensor.clone()) and not torch.equal(tensor, tensor + 1)
    torch.testing.assert_close(tensor, tensor + 1e-7)
    torch.testing.assert_close(tensor, on_cpu(), check_device=False)
    with pytest.raises(AssertionError, match="not close"):
        torch.testing.assert_close(tensor, tensor + 1)
    with pytest.raises(AssertionError, match="device"):
        torch.testing.assert_close(tensor, on_cpu())


@pytest.mark.parametrize("seed", [torch.manual_seed, torch.npu.manual_seed])
def test_seeds_repeat(seed):
    def draw(number):
        seed(number)
        return [torch.rand(4, device="npu").tolist(), on_cpu().npu().normal_().tolist()]

    assert draw(1) == draw(1) != draw(2)


def test_the_cpus_random_numbers_are_undisturbed():
    expected = torch.rand(4, generator=torch.Generator().manual_seed(1))
    torch.manual_seed(1)
    assert not torch.equal(torch.rand(4, device="npu").cpu(), expected)
    torch.npu.manual_seed(2)
    assert torch.equal(torch.rand(4), expected)


def test_generators():
    generator = torch.Generator(device="npu").manual_seed(5)
    assert generator.device.type == "npu"
    assert isinstance(generator, torch.Generator)
    assert isinstance(torch.default_generator, torch.Generator)
    expected = torch.randn(3, generator=torch.Generator().manual_seed(5))
    assert_on_npu(torch.randn(3, generator=generator, device="npu"), expected.numpy())


def test_the_current_device():
    with torch.npu.device("npu:2"):
        assert torch_npu.npu.current_device() == 2
        assert_on_npu(torch.ones(1, device="npu"), [1], index=2)
    assert torch.npu.current_device() == 0
    with pytest.raises(RuntimeError, match="npu:99"):
        torch.npu.set_device(99)
    with pytest.raises(ValueError, match="cpu"):
        torch.npu.set_device("cpu")


@pytest.mark.skipif(torch.__version__ < "2", reason="torch 1 has no default device")
def test_the_default_device():
    with torch.device("npu"):
        assert_on_npu(torch.ones(1), [1])
        assert_on_npu(torch.tensor([2]), [2])
    with torch.device("meta"):
        assert torch.ones(1).is_meta


def test_other_threads_have_the_device():
    with ThreadPoolExecutor() as pool:
        assert_on_npu(pool.submit(lambda: torch.ones(1, device="npu") + 1).result(), [2])


@pytest.mark.parametrize("move", [lambda layer: layer.npu(), lambda layer: layer.to("npu")])
def test_a_module_trains(move):
    layer = torch.nn.Linear(3, 1, bias=False)
    torch.nn.init.ones_(layer.weight)
    optimizer = torch.optim.SGD(move(layer).parameters(), lr=1)
    layer(on_cpu().npu()).sum().backward()
    optimizer.step()
    assert_on_npu(layer.weight.grad, [VALUES.sum(0)])
    assert_on_npu(layer.weight, [1 - VALUES.sum(0)])
    assert not layer.cpu().weight.is_npu


def test_saved_tensors_are_plain():
    file = io.BytesIO()
    torch.save({"x": on_cpu().npu()}, file)
    assert b"tlasim" not in file.getvalue()
    file.seek(0)
    assert_on_npu(torch.load(file, map_location="npu")["x"], VALUES)


def test_streams_and_formats():
    default, other = torch.npu.current_stream(), torch.npu.Stream()
    with torch.npu.stream(other):
        assert torch.npu.current_stream(0).npu_stream == other.npu_stream != default.npu_stream
    assert torch.npu.current_stream() is default
    assert torch_npu.get_npu_format(on_cpu().npu()) == 2
    with pytest.raises(AttributeError, match="npu_rms_norm is not supported"):
        _ = torch_npu.npu_rms_norm


def test_properties_follow_the_chosen_chip():
    import tlasim

    properties = torch.npu.get_device_properties(0)
    assert torch.npu.get_device_name() == properties.name == "Ascend950PR_9579"
    assert (properties.cube_core_num, properties.vector_core_num) == (28, 56)
    with tlasim.options(chip="Ascend950PR_9589"):
        assert torch.npu.get_device_properties("npu:0").cube_core_num == 32


def test_a_sum_adds_adjacent_pairs():
    values = np.random.default_rng(0).normal(size=64).astype(np.float32) * 1000
    level = values
    while len(level) > 1:
        level = level[0::2] + level[1::2]
    assert_on_npu(torch.tensor(values).npu().sum(), level[0])
    assert_on_npu(torch.arange(11.0, device="npu").sum(), 55)


def test_a_tensor_over_a_raw_address_keeps_its_memory():
    import tlasim.tla as tla

    held = [tla.Tensor((6,), tla.Float32, data_ptr=(on_cpu() + n).npu().data_ptr()) for n in (0, 1)]
    for n, tensor in enumerate(held):
        assert list((ctypes.c_float * 6).from_address(tensor.data_ptr)) == list(VALUES.ravel() + n)


@pytest.mark.parametrize("name", ["exp", "log"])
def test_exp_and_log_are_the_vector_units(name):
    values = np.linspace(0.5, 40, 300, dtype=np.float32).reshape(20, 15)
    result = getattr(torch, name)(torch.tensor(values).npu().T[::2]).cpu().numpy()
    exact = getattr(np, name)(values.T[::2].astype(np.float64)).astype(np.float32)
    np.testing.assert_array_max_ulp(result, exact, 1)
    # Unlike the CPU, the vector unit flushes subnormals.
    assert_on_npu(torch.tensor([-100.0, 0.0]).npu().exp(), [0, 1])
