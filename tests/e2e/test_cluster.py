"""Ray, on two nodes inside a network namespace that has only loopback."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from geostyle.demo.photos import drawn_person
from geostyle.settings import ComputeSettings, Settings
from geostyle.vision.images import WHOLE_IMAGE, ImageJob
from geostyle.vision.tasks import Detection, Embedding, VisualWords, build_pipeline_spec
from resources.inference.model_registry import download

TASKS = [
    (Embedding(True), Settings().vision.model, 130, np.float16),
    (Detection(256), Settings().detector.model, 3, np.float32),
    (VisualWords((8,)), Settings().catalog.model, 3, np.float16),
]


@pytest.mark.slow
def test_ray_gives_the_local_results_although_a_worker_is_killed(tmp_path):
    folders = [str(download(name)) for _, name, _, _ in TASKS]
    inner = 'ip link set lo up && exec "$0" -m tests.e2e.test_cluster "$@"'
    command = [
        "unshare",
        "--net",
        "--map-root-user",
        "sh",
        "-c",
        inner,
        sys.executable,
        tmp_path,
        *folders,
    ]
    environment = os.environ | {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_worker_niceness": "0",  # or the other tests' processes would starve the workers
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    subprocess.run(command, env=environment, check=True, timeout=600, cwd=Path(__file__).parents[2])


def compare(scratch, *folders):
    from functools import partial

    import ray
    from ray.cluster_utils import Cluster

    from geostyle.vision.devices import list_hardware
    from geostyle.vision.runner import Runner
    from resources.inference.ray_executor import on_ray

    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 2**28}
    cluster = Cluster(True, head_node_args=node | {"include_dashboard": False})
    try:
        cluster.add_node(**node)
        compute = ComputeSettings(ray_address=cluster.address)
        for (task, _, count, dtype), folder in zip(TASKS, folders, strict=True):
            jobs = [
                ImageJob(Path(scratch, f"{key}.jpg"), {key: WHOLE_IMAGE}) for key in range(count)
            ]
            for key, job in enumerate(jobs):
                drawn_person(np.random.default_rng(key)).save(job.path)
            remote = {}
            locate = partial(build_pipeline_spec, [(task, partial(Path, folder))], 0.9, 80)
            for _, key, output in on_ray(locate, compute, jobs):
                if count > 100 and not remote:
                    actors = ray._private.state.actors().values()
                    workers = [
                        a
                        for a in actors
                        if "_Worker" in a["ActorClassName"] and a["State"] == "ALIVE"
                    ]
                    os.kill(workers[0]["Pid"], signal.SIGKILL)
                remote[key] = output
            local = {
                key: output for _, key, output in Runner(list_hardware()).run(locate(), jobs, count)
            }
            assert remote.keys() == local.keys()
            for key in local:
                np.testing.assert_allclose(
                    *(np.frombuffer(x[key], dtype) for x in (remote, local)), rtol=0.01, atol=2e-3
                )
    finally:
        ray.shutdown()
        cluster.shutdown()


if __name__ == "__main__":
    compare(*sys.argv[1:])
