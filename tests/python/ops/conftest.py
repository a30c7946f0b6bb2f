import warnings

import numpy as np
import pytest

import tlasim.tla as tla


@pytest.fixture(autouse=True)
def quiet():
    """These tests use forms that release 2.1 lacks, and overflow, on purpose."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", tla.TlaPortabilityWarning)
        yield
