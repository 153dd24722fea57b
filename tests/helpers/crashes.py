"""Runs `geostyle refresh` in a process that suspends itself at a named write point."""

import multiprocessing
import os
import signal
import sys
from fnmatch import fnmatch

import psutil

from tests.helpers.processes import wait_until


def refresh_until(home_root, pattern):
    """Stop this process just before a rename would replace a file that matches `pattern`."""
    from geostyle_dag.cli.app import app

    def suspend_at_write_point(event, arguments):
        if event == "os.rename" and fnmatch(os.fspath(arguments[1]), f"{home_root}/{pattern}"):
            os.kill(os.getpid(), signal.SIGSTOP)

    sys.addaudithook(suspend_at_write_point)
    app(["refresh", "--home", str(home_root)])


def kill_refresh_at(home, pattern):
    """Send SIGKILL to a refresh that is about to replace a file that matches `pattern`."""
    # The fork server imports Dagster and torch once for all the refreshes.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["geostyle_dag.run_launcher", "geostyle.vision.runner", "sklearn.mixture"]
    )
    process = context.Process(target=refresh_until, args=(home.root, pattern))
    process.start()
    try:
        state = psutil.Process(process.pid)
        wait_until(lambda: not process.is_alive() or state.status() == psutil.STATUS_STOPPED)
        assert process.is_alive(), f"the refresh ended before it wrote {pattern}"
    finally:
        process.kill()
        process.join()
    assert process.exitcode == -signal.SIGKILL
