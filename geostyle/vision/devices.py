"""The devices of this machine, and the number format and batch sizes that suit each."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from typing import Literal, cast

import torch
from torch import Tensor

from geostyle.errors import GeoStyleError

type Precision = Literal["int8", "bfloat16", "float16", "float32"]

_GIB = 2**30
# On the CPU, the activations of a larger batch do not fit in the core's cache.
_INT8_BATCH_SIZE, _CPU_BATCH_SIZE = 4, 2
_MAX_BATCH_SIZE = 256
_BYTES_PER_BATCH_ITEM = _GIB // 8  # of total memory, which several workers share
_REQUIREMENTS = "The default build of torch needs NVIDIA driver 580 and sm_75 or later."


@dataclass(frozen=True)
class Hardware:
    device: str
    """A torch device, such as `cpu` or `cuda:1`."""
    precision: Precision

    def __str__(self) -> str:
        return f"{self.device}, {self.precision}"

    @property
    def device_type(self) -> str:
        return self.device.partition(":")[0]

    @property
    def dtype(self) -> torch.dtype:
        """The format of activations, and of the layers that are not quantized."""
        if self.precision == "int8":
            return torch.bfloat16 if has_cpu_feature("avx512_bf16") else torch.float32
        return getattr(torch, self.precision)

    @property
    def unquantized(self) -> "Hardware":
        """The same device, for a model that has no int8 layers."""
        return Hardware(self.device, cast(Precision, str(self.dtype).removeprefix("torch.")))

    @property
    def memory_bytes(self) -> int:
        """The total memory of an accelerator."""
        if self.device_type == "mps":
            return torch.mps.recommended_max_memory()
        return torch.cuda.get_device_properties(self.device).total_memory

    @property
    def batch_size(self) -> int:
        """Images for each call of a model, unless memory runs out."""
        if self.device_type == "cpu":
            return _INT8_BATCH_SIZE if self.precision == "int8" else _CPU_BATCH_SIZE
        return max(min(self.memory_bytes // _BYTES_PER_BATCH_ITEM, _MAX_BATCH_SIZE), 1)

    def cast_tensor(self, tensor: Tensor) -> Tensor:
        return tensor.to(self.device, self.dtype)


def select_hardware(
    device: str = "auto", precision: Precision | Literal["auto"] = "auto"
) -> Hardware:
    """The first of `list_hardware`, for work that uses one device."""
    return list_hardware(device, precision)[0]


def list_hardware(
    device: str = "auto", precision: Precision | Literal["auto"] = "auto"
) -> list[Hardware]:
    """Every usable CUDA device, or else MPS, or else the CPU, in its fastest native precision."""
    devices = {
        "cuda": [f"cuda:{index}" for index in _list_usable_gpus()] if device != "cpu" else [],
        "mps": ["mps"] if torch.mps.is_available() else [],
        "cpu": ["cpu"],
    }
    if device == "auto":
        device = next(name for name, usable in devices.items() if usable)
    if not devices[device]:
        cause = describe_unusable_gpus() or f"torch finds no {device} device."
        raise GeoStyleError(f'`device = "{device}"` cannot be used. {cause} Set `device = "auto"`.')
    supports_int8 = device == "cpu" and has_cpu_feature("avx2")
    if precision == "auto":
        precision = "float16" if device != "cpu" else "int8" if supports_int8 else "float32"
    if precision == "int8" and not supports_int8:
        raise GeoStyleError('int8 needs a CPU with AVX2. Set `precision = "auto"`.')
    return [Hardware(name, precision) for name in devices[device]]


def describe_unusable_gpus() -> str | None:
    """A message if this machine has an NVIDIA GPU that torch cannot use."""
    if torch.cuda.is_available():
        unusable = sorted(set(range(torch.cuda.device_count())) - set(_list_usable_gpus()))
        details = "; ".join(
            "{} (sm_{}{})".format(
                torch.cuda.get_device_name(i), *torch.cuda.get_device_capability(i)
            )
            for i in unusable
        )
    elif os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not shutil.which("nvidia-smi"):
        return None
    else:
        query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
        output = subprocess.run(query, capture_output=True, text=True, check=False)
        lines = (output.stdout or output.stderr).strip().splitlines()
        details = f"nvidia-smi reports {'; '.join(lines)}"
    if not details:
        return None
    return f"torch {torch.__version__} cannot use a GPU of this machine: {details}. {_REQUIREMENTS}"


def _list_usable_gpus() -> list[int]:
    """The indices of the CUDA devices that are no older than the oldest kernels in this torch."""
    if not torch.cuda.is_available():
        return []
    names = [name.removeprefix("sm_") for name in torch.cuda.get_arch_list()]
    oldest = min((divmod(int(name), 10) for name in names if name.isdigit()), default=(0, 0))
    indices = range(torch.cuda.device_count())
    return [index for index in indices if torch.cuda.get_device_capability(index) >= oldest]


def has_cpu_feature(feature: str) -> bool:
    return bool(torch.cpu.get_capabilities().get(feature))


def is_out_of_memory(error: RuntimeError) -> bool:
    """MPS and cuDNN raise a plain `RuntimeError` where CUDA's allocator has its own class."""
    markers = ("out of memory", "ALLOC_FAILED", "Invalid buffer size")
    return isinstance(error, torch.OutOfMemoryError) or any(text in str(error) for text in markers)
