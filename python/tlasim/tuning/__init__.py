"""`tlasim.tune`: a search over configurations of a kernel. Its parts load when it is called."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from ..errors import entry_point

if TYPE_CHECKING:
    from ..host.comparison import Tolerance
    from .report import Tuning

# The left-out median of docs/validation.md, rounded.
MODEL_ERROR = 0.06


@entry_point
def tune(
    build: Callable[..., object],
    space: Mapping[str, Iterable[Any]] | Iterable[Any],
    reference: Any = None,
    *,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    ulp: Tolerance = None,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    cluster: Any = None,
    tie: float = MODEL_ERROR,
    progress: bool = True,
) -> Tuning:
    """Simulates each configuration under the current options, and ranks them by predicted time.

    - `build` takes a configuration, as keywords or as one dict. It compiles, and returns
      `(compiled, arguments, block_num)` or a function that launches. It may instead launch kernels
      itself. The times of several launches add up.
    - `space` gives the choices for each keyword, or is a list of configurations.
    - `reference` is what `result.compare` takes for the last launch: an array, or a dict of them
      by argument. It may also be a function of the configuration that returns one.
    - `rtol`, `atol` and `ulp` are those of `result.compare`.
    - `out` is a folder for results.csv and results.svg. An interrupted search resumes from it.
    - `workers` is the number of local processes, by default one for each core.
    - `cluster` is a Dask client, cluster or scheduler address to use instead.
    - `tie` is the relative difference in time that counts as none.
    """
    from .search import search

    tolerances = {"rtol": rtol, "atol": atol, "ulp": ulp}
    return search(build, space, reference, tolerances, out, workers, cluster, tie, progress)
