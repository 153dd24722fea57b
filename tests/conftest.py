import os
import shutil
from functools import cache
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from tests.helpers.homes import TestHome
from tests.helpers.installs import run_installed

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("GEOSTYLE_TEST_DATA", "../shared/data")).resolve()
    if not folder.is_dir():
        pytest.skip(f"no real data at {folder}; GEOSTYLE_TEST_DATA names its folder")
    return folder


@pytest.fixture
def home(tmp_path):
    return TestHome(tmp_path / "home")


@pytest.fixture(scope="session")
def shared_directory(tmp_path_factory, worker_id):
    """A temporary directory that all of pytest-xdist's workers share."""
    directory = tmp_path_factory.getbasetemp()
    return directory if worker_id == "master" else directory.parent


@pytest.fixture(scope="session")
def reuse_loaded_models():
    """Each refresh has its own runner, which would spend seconds loading the same weights again."""
    from geostyle.vision import runner

    with pytest.MonkeyPatch.context() as patch:
        for name in ("load_model", "load_text_encoder"):
            patch.setattr(runner, name, cache(getattr(runner, name)))
        yield


@pytest.fixture(scope="session")
def models(shared_directory, reuse_loaded_models):
    """The real default models, with every built-in prompt embedded."""
    from geostyle.vision.heads.prompts import clothing_directions

    with FileLock(shared_directory / "models.lock"):
        models = TestHome(shared_directory / "models").workspace().models
        clothing_directions(models.embed_texts)
    return models


@pytest.fixture
def photo_home(home, models):
    """A home that starts with the prompts' embeddings, which take seconds to make."""
    cache_directory = models.embeddings.path.parent
    shutil.copytree(cache_directory, home.store / "cache", ignore=shutil.ignore_patterns("[!t]*"))
    return home


@pytest.fixture(scope="session")
def demo_home(shared_directory):
    """The demo, built once by the wheel, which is installed outside the checkout."""
    home_root = shared_directory / "demo" / "home"
    with FileLock(shared_directory / "demo.lock"):
        if not (home_root / "report/index.html").exists():
            run_installed(home_root.parent, "wheel", "demo", "--home", home_root.name)
    return TestHome(home_root)
