"""Runs configurations on a Dask cluster, whose scheduler repeats the work of a lost worker."""

from __future__ import annotations

import contextlib
import pickle
from collections.abc import Generator, Mapping
from typing import Any

from ..errors import TlaError, TlaOptionError
from .space import Configuration
from .trial import Job, Outcome


def _shared(pickled_job: bytes) -> bytes:
    return pickled_job


def _run(pickled_job: bytes, pickled_configuration: bytes) -> Outcome:
    """Each run unpickles copies of its own, so that it never sees the outputs of another."""
    try:
        job: Job = pickle.loads(pickled_job)
        configuration = pickle.loads(pickled_configuration)
    except Exception as error:
        raise TlaError(f"tlasim.tune: a worker cannot load the search: {error}") from error
    return job.run(configuration)


def run_on_cluster(
    job: Job, todo: Mapping[int, Configuration], cluster: Any
) -> Generator[tuple[int, Outcome], None, None]:
    """Each index of `todo` with its outcome, as they finish."""
    try:
        import cloudpickle
        import distributed
    except ImportError as error:
        raise TlaError("tlasim.tune: `cluster` needs Dask: pip install distributed") from error

    if not isinstance(cluster, str | distributed.Client) and not hasattr(
        cluster, "scheduler_address"
    ):
        raise TlaOptionError(
            f"tlasim.tune: `cluster` must be a Dask client, cluster or address, not {cluster!r}"
        )
    try:
        pickled_job = cloudpickle.dumps(job)
        pickled = {index: cloudpickle.dumps(configuration) for index, configuration in todo.items()}
    except (TypeError, ValueError, pickle.PicklingError) as error:
        raise TlaError(
            f"tlasim.tune: cannot send the search to the cluster: {error}. Arrays can be sent, but "
            "call tla.from_dlpack and tla.compile inside `build`"
        ) from error

    with contextlib.ExitStack() as cleanup:
        client = cluster
        if not isinstance(cluster, distributed.Client):
            client = cleanup.enter_context(distributed.Client(cluster, set_as_default=False))
        # Unlike scattered data, a task's result is made again when its worker dies.
        shared = client.submit(_shared, pickled_job, pure=False)
        indices = {
            client.submit(_run, shared, configuration, pure=False): index
            for index, configuration in pickled.items()
        }
        cleanup.callback(client.cancel, [shared, *indices])
        for future in distributed.as_completed(indices, loop=client.loop):
            try:
                yield indices[future], future.result()
            except distributed.KilledWorker:
                yield indices[future], Outcome("crashed", "several workers died on it")
            except distributed.CancelledError as error:
                raise TlaError(f"tlasim.tune: the cluster dropped the search: {error}") from error
