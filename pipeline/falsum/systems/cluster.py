"""Simulating on a Dask cluster.

Each task hands its simulation to a local worker process of its own, so that a hang or a crash is dealt with
as on one machine, and never takes a Dask worker with it.
"""

import asyncio
from collections.abc import Mapping
from functools import cached_property
from queue import Empty, SimpleQueue
from typing import Any
from uuid import uuid4

from falsum.errors import FalsumError
from falsum.systems.execution import Executor, Outcome, extra
from falsum.systems.pool import Pool

with extra("dask", "A Dask cluster"):
    import distributed

PATIENCE = 30  # seconds to wait for the scheduler, and for its first worker
_CHECK_PERIOD = 0.25  # seconds between looks at whether a simulation is still wanted


class Cluster(Executor):
    """With `workers` of 1, as many simulations run at a time as the cluster has threads."""

    def __init__(self, package: bytes, address: str, workers: int, timeout: float | None) -> None:
        self._address, self._workers = address, workers
        self._pools = Pools(package, timeout)
        self._tickets: dict[distributed.Future, int] = {}
        self._finished: SimpleQueue[distributed.Future] = SimpleQueue()

    @cached_property
    def _client(self) -> distributed.Client:
        try:
            client = distributed.Client(self._address, timeout=PATIENCE, set_as_default=False)
        except (OSError, ValueError) as error:
            raise FalsumError(f"No Dask scheduler answers at {self._address}: {error}") from None
        client.register_plugin(Cleanup(client.id, self._pools.name))
        client.register_plugin(self._pools)
        return client

    @cached_property
    def capacity(self) -> int:  # type: ignore[override]
        if self._workers > 1:
            return self._workers
        try:
            self._client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            raise FalsumError(
                f"The Dask cluster at {self._address} has no workers. Set 'workers' to wait for them."
            ) from None
        return sum(self._client.nthreads().values())

    def submit(self, ticket: int, values: Mapping[str, Any]) -> None:
        if self._client.status != "running":
            raise self._lost()
        future = self._client.submit(_simulate, self._pools.name, values, self.fresh_workers, pure=False)
        self._tickets[future] = ticket
        future.add_done_callback(self._finished.put)

    def collect(self, seconds: float) -> tuple[int, Outcome] | None:
        try:
            future = self._finished.get(timeout=min(seconds, 3600))
        except Empty:
            return None
        try:
            outcome = future.result()
        except distributed.KilledWorker:
            outcome = Outcome(failure="Each Dask worker that was given this simulation died.")
        except (distributed.CancelledError, OSError):
            raise self._lost() from None
        future.release()  # or Dask would simulate it again on losing the worker that holds the result
        return self._tickets.pop(future), outcome

    def _lost(self) -> FalsumError:
        return FalsumError(f"The connection to the Dask scheduler at {self._address} was lost.")

    def close(self) -> None:
        self._tickets.clear()
        if client := vars(self).pop("_client", None):
            client.close()


class Pools(distributed.WorkerPlugin):
    """The worker processes of one search, on each Dask worker.

    As a plugin they reach workers that join later, and Dask's memory manager leaves them alone.
    """

    def __init__(self, package: bytes, timeout: float | None) -> None:
        self.name = f"falsum-{uuid4().hex}"
        self._package, self._timeout = package, timeout
        self._idle: list[Pool] = []
        self._closed = False

    def simulate(self, values: Mapping[str, Any], fresh: bool) -> Outcome:
        try:
            pool = self._idle.pop()
        except IndexError:
            pool = Pool(self._package, 1, self._timeout)
        pool.fresh_workers = fresh
        dask_worker, done = distributed.get_worker(), None
        task = dask_worker.state.tasks[dask_worker.get_current_task()]
        try:
            pool.submit(0, values)
            while (done := pool.collect(_CHECK_PERIOD)) is None:
                if task.state == "cancelled":
                    return Outcome(failure="Dask cancelled the simulation.")
            return done[1]
        finally:
            if done is None or self._closed:
                pool.close()
            else:
                self._idle.append(pool)

    def teardown(self, worker: object = None) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().close()


def _simulate(plugin: str, values: Mapping[str, Any], fresh: bool) -> Outcome:
    pools = distributed.get_worker().plugins[plugin]
    assert isinstance(pools, Pools)
    return pools.simulate(values, fresh)


class Cleanup(distributed.SchedulerPlugin):
    """Removes a search's `Pools` once its client has gone, in whatever way."""

    def __init__(self, client: str, plugin: str) -> None:
        self.name, self._client = plugin, client

    def remove_client(self, scheduler: distributed.Scheduler, client: str) -> None:
        if client == self._client:
            scheduler.remove_plugin(self.name)
            self._removal = asyncio.create_task(scheduler.unregister_worker_plugin(None, self.name))
