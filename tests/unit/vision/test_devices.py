import subprocess
import sys

import pytest
import torch

from geostyle.errors import GeoStyleError
from geostyle.vision.devices import Hardware, describe_unusable_gpus, list_hardware
from geostyle.vision.heads.finetuning import choose_batch_size
from geostyle.vision.runner import plan_processes


@pytest.fixture
def set_gpus(monkeypatch):
    """Makes torch report CUDA devices with the compute capabilities and memory given."""

    def set_gpus(capabilities, memory_gib=80):
        replacements = {
            "is_available": lambda: bool(capabilities),
            "device_count": lambda: len(capabilities),
            "get_arch_list": lambda: ["sm_75", "sm_90", "sm_100", "sm_120", "compute_120"],
            "get_device_capability": lambda index: capabilities[index],
            "get_device_name": lambda index: f"GPU {index}",
        }
        for name, function in replacements.items():
            monkeypatch.setattr(torch.cuda, name, function)
        monkeypatch.setattr(torch.mps, "is_available", lambda: False)
        monkeypatch.setattr(Hardware, "memory_bytes", memory_gib * 2**30)

    return set_gpus


def test_every_usable_gpu_gets_workers_and_an_old_one_is_reported(set_gpus):
    set_gpus([(6, 1), (9, 0), (12, 0)])
    devices = list_hardware()
    assert devices == [Hardware("cuda:1", "float16"), Hardware("cuda:2", "float16")]
    assert "GPU 0 (sm_61)" in describe_unusable_gpus()
    assert [each.device for each in plan_processes(devices, 8)] == ["cuda:1", "cuda:2", "cuda:2"]
    assert [each.device for each in plan_processes(devices, 1)] == ["cuda:2"]


def test_gpu_with_an_old_driver_is_reported(set_gpus, home, tmp_path, monkeypatch, caplog):
    set_gpus([])
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'Tesla T4, 535.1'")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert home.workspace().models.runner.devices[0].device == "cpu"
    assert "Tesla T4, 535.1" in caplog.text
    with pytest.raises(GeoStyleError, match=r"535\.1.*driver 580"):
        list_hardware("cuda")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert describe_unusable_gpus() is None


@pytest.mark.parametrize(
    ("device", "memory_gib", "example_count", "expected"),
    [
        ("cpu", 0, 27_000, 16),
        ("cuda:0", 80, 27_000, 128),
        ("cuda:0", 8, 27_000, 32),
        ("cuda:0", 80, 300, 16),
    ],
)
def test_finetuning_batch_suits_the_device_and_the_labels(
    set_gpus, device, memory_gib, example_count, expected
):
    set_gpus([(9, 0)], memory_gib)
    assert choose_batch_size(Hardware(device, "float16"), example_count) == expected


def test_model_code_imports_without_dagster_polars_or_pydantic():
    script = """
import sys
sys.modules.update(dict.fromkeys(["dagster", "polars", "pydantic"]))
import geostyle.catalog.polylda, geostyle.vision.heads.finetuning, geostyle.vision.runner
import resources.storage.inference_cache
"""
    subprocess.run([sys.executable, "-c", script], check=True)
