import re
import subprocess

import pytest

from tests.helpers.homes import counts
from tests.helpers.installs import ROOT, UV, run_installed


@pytest.mark.slow
def test_wheel_builds_the_demo(demo_home):
    assert (demo_home.report.parent / "pages.js").exists()
    assert demo_home.column("SELECT count(*) FROM people") == [360]


@pytest.mark.slow
def test_install_from_git_url_runs_a_refresh(home, tmp_path):
    home.write("counts/a.csv", counts("Oslo"))
    assert str(home.report) in run_installed(tmp_path, "git", "refresh", "--home", home.root).stdout
    assert home.column("SELECT count(*) FROM fits") == [5]
    assert (home.report.parent / "pages.js").exists()


@pytest.mark.slow
def test_default_dependencies_install_without_a_compiler(tmp_path):
    options = ["--only-binary", ":all:", "--constraints", "requirements.lock", "--dry-run"]
    subprocess.run(
        [UV, "pip", "install", "--target", tmp_path, *options, "--requirements", "pyproject.toml"],
        cwd=ROOT,
        check=True,
    )


def test_lock_holds_only_pinned_versions():
    lines = (ROOT / "requirements.lock").read_text().splitlines()
    assert len(lines) > 100
    assert [line for line in lines if not re.fullmatch(r"[\w-]+==[\w.]+( ; [^/]+)?", line)] == []
