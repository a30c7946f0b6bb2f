"""A quick run of the random kernels."""

import pytest
from random_kernels import check, generate

pytestmark = pytest.mark.filterwarnings("ignore::tlasim.errors.TlaPortabilityWarning")


@pytest.mark.parametrize("seed", range(200))
def test_a_random_kernel_agrees_with_numpy(seed):
    assert check(generate(seed)) == []


def test_a_seed_fixes_the_program():
    assert generate(5) == generate(5)
    assert generate(5).source != generate(6).source


def test_outputs_that_no_kernel_wrote_do_not_agree():
    for program in map(generate, range(5)):
        assert program.compare(program.arguments())
