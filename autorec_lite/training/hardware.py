"""The device, its precision, its memory and its random state."""

import ctypes
import platform
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import RLock

import torch
from torch import Tensor, nn

from autorec_lite.data.notices import notice

CPU = torch.device("cpu")
ONEDNN_WEIGHTS = 100_000  # a smaller layer does not repay the change of layout
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h
LARGEST_REUSED = 2**28  # bytes
RANDOM_STATE = RLock()  # PyTorch has one for all threads


def choose_device(name: str | torch.device) -> torch.device:
    """Resolve "auto" to CUDA where this build of PyTorch can use it, and otherwise to the CPU."""
    if name == "auto":
        return torch.device("cuda") if torch.cuda.is_available() and _has_kernels() else CPU
    kind = str(name).partition(":")[0]
    if kind not in ("cpu", "cuda"):
        raise ValueError(f"device must be auto, cpu or cuda, not {name!r}.")
    if kind == "cuda" and not torch.cuda.is_available():
        raise ValueError(f"device={name!r}, but PyTorch sees no CUDA device. Use device='auto'.")
    return torch.device(name)


def reuse_freed_memory() -> None:
    """Have glibc keep freed memory from now on. Call it only in a process of our own.

    Each step frees its gradients and asks for them again. glibc would hand them back to the
    system in between, which then clears them page by page.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED)
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 2 * LARGEST_REUSED)


def fast_precision(device: torch.device) -> torch.autocast:
    """Run dense layers in bfloat16 where the hardware has it; elsewhere it would be slower."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))


class FastLinear(nn.Linear):
    """`nn.Linear`, with a quicker way to train on a CPU in each precision."""

    def forward(self, inputs: Tensor) -> Tensor:
        if not (self.training and inputs.is_cpu and self.weight.numel() > ONEDNN_WEIGHTS):
            return super().forward(inputs)
        if torch.is_autocast_enabled("cpu"):  # `linear` would first copy the bias into every row
            return (inputs @ self.weight.T).add_(self.bias.bfloat16())
        if _onednn_is_faster():
            return super().forward(inputs.to_mkldnn()).to_dense()
        return super().forward(inputs)


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device multiplies bfloat16 matrices natively."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


@contextmanager
def seeded(seed: int, device: torch.device = CPU) -> Iterator[None]:
    """Seed PyTorch inside the block, and put its random state back after. Threads take turns."""
    generators = [torch.default_generator]
    if device.type == "cuda":
        torch.cuda.init()
        index = torch.cuda.current_device() if device.index is None else device.index
        generators.append(torch.cuda.default_generators[index])
    with RANDOM_STATE, torch.enable_grad(), ExitStack() as stack:
        for generator in generators:
            stack.callback(generator.set_state, generator.get_state())
            generator.manual_seed(int(seed))
        yield


def _has_kernels() -> bool:
    """Code for sm_86 runs on 8.6 to 8.9, and code for compute_86 on anything from 8.6 up."""
    major, minor = torch.cuda.get_device_capability()
    for kind, number in re.findall(r"(sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list())):
        built = divmod(int(number), 10)
        if built <= (major, minor) and (kind == "compute" or built[0] == major):
            return True
    if torch.version.hip is None:  # AMD's cards have other names
        notice(f"This PyTorch has no code for a GPU of version {major}.{minor}. Using the CPU.")
    return torch.version.hip is not None


@cache
def _onednn_is_faster() -> bool:
    """PyTorch's usual library leaves AMD's AVX-512 unused, but beats oneDNN on AVX2."""
    return (
        torch.backends.mkldnn.is_available()
        and "AMD" in torch.cpu.get_capabilities()["cpu_name"]
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
    )
