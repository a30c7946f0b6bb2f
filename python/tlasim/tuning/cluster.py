"""Runs configurations on a Dask cluster, whose scheduler repeats the work of a lost worker."""

from __future__ import annotations

import contextlib
from collections.abc import Generator, Mapping
from typing import Any

from ..errors import TlaError
from .trial import Configuration, Job, Outcome


def _shared(job: Job) -> Job:
    return job


def _run(job: Job, configuration: _Opaque) -> Outcome:
    return job.run(configuration.values)


class _Opaque:
    """Keeps Dask from reading a configuration's tuples and strings as tasks and keys."""

    def __init__(self, values: Configuration) -> None:
        self.values = values


def run_on_cluster(
    job: Job, todo: Mapping[int, Configuration], cluster: Any
) -> Generator[tuple[int, Outcome], None, None]:
    """Each index of `todo` with its outcome, as they finish."""
    try:
        import distributed
    except ImportError as error:
        raise TlaError("tlasim.tune: `cluster` needs Dask: pip install distributed") from error

    with contextlib.ExitStack() as cleanup:
        client = cluster
        if not isinstance(cluster, distributed.Client):
            client = cleanup.enter_context(distributed.Client(cluster, set_as_default=False))
        # Unlike scattered data, a task's result is made again when its worker dies.
        shared = client.submit(_shared, job, pure=False)
        indices = {
            client.submit(_run, shared, _Opaque(configuration), pure=False): index
            for index, configuration in todo.items()
        }
        cleanup.callback(client.cancel, [shared, *indices])
        for future in distributed.as_completed(indices, loop=client.loop):
            try:
                yield indices[future], future.result()
            except distributed.KilledWorker:
                yield indices[future], Outcome("crashed", "several workers died on it")
