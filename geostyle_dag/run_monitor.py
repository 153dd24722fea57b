"""Telling dead runs from live ones, so that a killed run never blocks the next.

A run's process holds a lock for as long as it lives, and the system frees it when it dies.
"""

import time

import dagster as dg
from filelock import FileLock, Timeout

from resources.storage.table_store import Store

_UNSIGNED_SECONDS = 60  # a launched run that has not reached its op by then died on the way

_held: list[FileLock] = []


def mark_alive(store: Store, run_id: str) -> None:
    path = store.root / "locks" / f"run.{run_id}"
    if not path.exists():
        _held.append(lock := FileLock(path, thread_local=False))
        lock.acquire()


def fail_dead_runs(instance: dg.DagsterInstance, store: Store) -> None:
    locks = {path.suffix[1:]: path for path in (store.root / "locks").glob("run.*")}
    going = [dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
    for record in instance.get_run_records(dg.RunsFilter(statuses=going)):
        run, path = record.dagster_run, locks.pop(record.dagster_run.run_id, None)
        if path is None and time.time() - (record.start_time or time.time()) < _UNSIGNED_SECONDS:
            continue
        if path is None or is_free(FileLock(path)):
            instance.report_run_failed(run, "Its process ended without finishing it.")
            instance.event_log_storage.free_concurrency_slots_for_run(run.run_id)
    for path in locks.values():
        if is_free(FileLock(path)):  # else its run may be about to start
            path.unlink(missing_ok=True)


def is_free(lock: FileLock) -> bool:
    try:
        with lock.acquire(timeout=0):
            return True
    except Timeout:
        return False
