"""What must keep up with a GPU, and the pipeline's peak memory as the number of photos grows."""

import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import polars as pl

from benchmarks.harness import scratch_home, show, timed
from geostyle.tables.people import PHOTOS
from resources.workspace import Workspace

EMBEDDING_BYTES = 3072
STORED_ROWS, TIMED_ROWS = 5_000_000, 200_000


def measure_cache_writes():
    """Rows a second. The rows already there are short, since only their index affects a write."""
    keys = np.random.default_rng(0).integers(-(2**63), 2**63, STORED_ROWS + TIMED_ROWS)
    with scratch_home() as home:
        cache, value = Workspace(home).store.cache("benchmark"), bytes(EMBEDDING_BYTES)
        cache.save((key, b"0") for key in np.sort(keys[:STORED_ROWS]).tolist())
        return (
            TIMED_ROWS / timed(cache.save, ((key, value) for key in keys[STORED_ROWS:].tolist()))[1]
        )


def measure_hashing(file_bytes, file_count):
    """Files a second, from the operating system's page cache."""
    with scratch_home() as home:
        paths = [home.root / f"{index}.jpg" for index in range(file_count)]
        for path in paths:
            path.write_bytes(bytes(file_bytes))
        rows = pl.DataFrame({"path": list(map(str, paths)), "image": "", "source": "", "city": ""})
        return file_count / timed(Workspace(home).images.identified, rows, PHOTOS.empty())[1]


def measure_peak_memory(photo_count):
    """Gigabytes. One layer of a ResNet stands in for a model, so that many photos are quick."""
    from geostyle.vision.synthetic import generate_image
    from resources.inference.model_runner import whole_images

    with scratch_home() as home:
        home.settings_file.write_text("[catalog]\nlayers = [1]")
        generate_image(640, 480, seed=0).save(original := home.root / "photo.jpg")
        paths = [home.root / f"{index}.jpg" for index in range(photo_count)]
        for path in paths:
            path.symlink_to(original)
        photos = pl.DataFrame({"path": list(map(str, paths)), "content": range(photo_count)})
        models = Workspace(home).models
        models.run(models.activations, whole_images(photos))
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def main():
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        peaks = [
            {"photos": n, "GB": pool.submit(measure_peak_memory, n).result()} for n in (500, 10_000)
        ]
    show("Peak memory", peaks)
    rates = {
        f"embeddings into a cache of {STORED_ROWS:,}": measure_cache_writes(),
        "hashing 100 kB files": measure_hashing(100_000, 10_000),
        "hashing 3.5 MB files": measure_hashing(3_500_000, 500),
    }
    show("A second", [rates])


if __name__ == "__main__":
    main()
