"""Weights kept in the 16 bits that they were published in, with float32 arithmetic.

Arithmetic in bfloat16 moves an option's probability by several points, and weights in float32 take twice the memory.
"""

from typing import Any

import torch
from torch import Tensor, nn


def to_float32(network: Any, device: str) -> Any:
    """The network on the device, computing in float32."""
    kind = _OnGpu if device == "cuda" else _Prepacked if device == "cpu" and _Prepacked.supported() else None
    # Older and recurrent architectures reach into their layers for the weights.
    if kind and network.is_backend_compatible() and not getattr(network, "_is_stateful", False):
        for name in [name for name, module in network.named_modules() if kind.suits(module)]:
            network.set_submodule(name, kind(network.get_submodule(name)))
    return network.to(device, torch.float32).eval()


class _Halved(nn.Module):
    """A linear layer whose weights are no parameters, so that a cast of the network leaves them alone."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.out_features, self.bias = linear.out_features, linear.bias

    @staticmethod
    def suits(module: nn.Module) -> bool:
        return type(module) is nn.Linear and module.weight.itemsize == 2


class _Prepacked(_Halved):
    """FBGEMM lays the weights out once and widens them in registers. float16 holds bfloat16 weights to 3e-8."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__(linear)
        bias = None if linear.bias is None else linear.bias.detach().float()
        self._packed = torch.ops.quantized.linear_prepack_fp16(linear.weight.detach().float(), bias)

    @staticmethod
    def supported() -> bool:
        vectors = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
        engine = torch.backends.quantized.engine in ("x86", "fbgemm")
        return vectors and engine and hasattr(torch.ops.quantized, "linear_dynamic_fp16")

    @property
    def weight(self) -> Tensor:
        return torch.ops.quantized.linear_unpack_fp16(self._packed)[0]

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.quantized.linear_dynamic_fp16(x, self._packed)


class _OnGpu(_Halved):
    """The input goes through the bfloat16 matrix units in two parts, the second being what rounding left over."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__(linear)
        self._columns = linear.weight.detach().cuda().T
        self._in_parts = linear.weight.dtype == torch.bfloat16 and torch.cuda.is_bf16_supported(False)

    @property
    def weight(self) -> Tensor:
        return self._columns.T.float()

    def forward(self, x: Tensor) -> Tensor:
        if not self._in_parts:
            return nn.functional.linear(x, self.weight, self.bias)
        rows = x.flatten(0, -2)
        rounded = rows.bfloat16()
        rest = torch.sub(rows, rounded, out=torch.empty_like(rounded))
        y = torch.mm(rounded, self._columns, out_dtype=torch.float32)
        torch.addmm(y, rest, self._columns, out_dtype=torch.float32, out=y)
        return (y if self.bias is None else y.add_(self.bias)).unflatten(0, x.shape[:-1])
