"""Each test runs on both chips. Where the 910B lacks something, it must say so, with the line."""

import warnings

import numpy as np
import pytest

import tlasim
import tlasim.tla as tla

from .support import ASCEND_910B, ASCEND_950, E4M3, E5M2, E8M0


@pytest.fixture(autouse=True)
def quiet():
    """These tests use forms that release 2.1 lacks, and overflow, on purpose."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", tla.TlaPortabilityWarning)
        yield


@pytest.fixture(autouse=True, params=[ASCEND_950, ASCEND_910B], ids=["950", "910B"])
def chip(request):
    with tlasim.options(chip=request.param):
        yield request.param


def lacking(test):
    """What the test's chip may name as its reason to refuse it."""
    parameters = test.callspec.params
    if parameters["chip"] != ASCEND_910B:
        return []
    reasons = []
    if any(value is dtype for value in parameters.values() for dtype in (E4M3, E5M2, E8M0)):
        reasons += ["fp8 types", "MX types"]
    if hasattr(test.function, "lacking"):
        reason, applies = test.function.lacking
        reasons += [reason] if applies(**parameters) else []
    return reasons


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem):
    reasons = "|".join(lacking(pyfuncitem))
    if not reasons:
        return (yield)
    refusal = rf"\.py:\d+: error: .* Ascend 910B .* has no ({reasons})"
    with pytest.raises(tla.TlaKernelCompileError, match=refusal):
        yield
    return True
