"""GeoStyle, installed outside the checkout. Its dependencies come from this environment."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


def run_installed(directory, source, *arguments):
    """Install from `source`, "wheel" or "git", and run `geostyle *arguments` in `directory`."""
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([UV, "build", "--out-dir", directory / "dist", ROOT], check=True)
        (requirement,) = directory.glob("dist/*.whl")
    venv.create(directory / "venv")
    python = directory / "venv/bin/python"
    subprocess.run([UV, "pip", "install", "--python", python, "--no-deps", requirement], check=True)
    # A path in a .pth file brings its packages, but not its own .pth files, so not the checkout.
    (packages,) = directory.glob("venv/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    (directory / "assets.py").write_text("raise SystemExit('the wrong assets')")
    command = [python.with_name("geostyle"), *arguments]
    return subprocess.run(command, cwd=directory, check=True, stdout=subprocess.PIPE, text=True)
