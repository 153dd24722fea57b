"""Starting servers for a test, waiting on them, and ending exactly those."""

import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def running(command, **options):
    process = subprocess.Popen([str(part) for part in command], start_new_session=True, **options)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(15)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_until(condition, timeout=240, interval=0.25):
    deadline = time.monotonic() + timeout
    while True:
        with suppress(httpx.TransportError):
            if result := condition():
                return result
        assert time.monotonic() < deadline, f"the condition is still false after {timeout} s"
        time.sleep(interval)


def graphql(port, query):
    answer = httpx.post(
        f"http://127.0.0.1:{port}/graphql", json={"query": query}, timeout=60, trust_env=False
    )
    return answer.json()["data"]


def is_up(port):
    nodes = "... on RepositoryConnection { nodes { name location { name } } }"
    return graphql(port, f"{{ repositoriesOrError {{ {nodes} }} }}")["repositoriesOrError"].get(
        "nodes"
    )
