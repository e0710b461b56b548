"""The device, its precision and its random state."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from torch import Tensor, nn

ONEDNN_WEIGHTS = 100_000  # a smaller layer does not repay the change of layout


def choose_device(name: str) -> torch.device:
    """Resolve "auto" to CUDA where there is one, and otherwise to the CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if str(name).partition(":")[0] not in ("cpu", "cuda"):
        raise ValueError(f"device must be auto, cpu or cuda, not {name!r}.")
    if name != "cpu" and not torch.cuda.is_available():
        raise ValueError(f"device={name!r}, but PyTorch sees no CUDA device. Use device='auto'.")
    return torch.device(name)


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
def seeded(seed: int) -> Iterator[None]:
    """Seed PyTorch inside the block, and leave the caller's random state as it was."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())), torch.enable_grad():
        torch.manual_seed(seed)
        yield


@cache
def _onednn_is_faster() -> bool:
    """PyTorch's usual library leaves AMD's AVX-512 unused, but beats oneDNN on AVX2."""
    return (
        torch.backends.mkldnn.is_available()
        and "AMD" in torch.cpu.get_capabilities()["cpu_name"]
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
    )
