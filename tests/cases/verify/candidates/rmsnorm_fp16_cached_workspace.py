import torch
import triton
import triton.language as tl
from torch import nn


@triton.jit
def row_scales(x_ptr, scale_ptr, cols, eps, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    i = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + row * cols + i, i < cols, 0.0).to(tl.float32)
    tl.store(scale_ptr + row, 1 / tl.sqrt(tl.sum(x * x, 0) / cols + eps))


@triton.jit
def scale_rows(x_ptr, w_ptr, scale_ptr, y_ptr, cols, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    i = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + row * cols + i, i < cols, 0.0).to(tl.float32)
    w = tl.load(w_ptr + i, i < cols, 0.0).to(tl.float32)
    tl.store(y_ptr + row * cols + i, (x * tl.load(scale_ptr + row) * w).to(tl.float16), i < cols)


class ModelNew(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.norm = nn.RMSNorm(features, eps=1e-5, dtype=torch.float16)  # holds the parameters; never called
        self.scales: torch.Tensor | None = None

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x.contiguous()
        rows, cols = x.shape
        y = torch.empty_like(x)
        if self.scales is None or self.scales.numel() < rows or self.scales.device != x.device:
            self.scales = torch.empty(rows, dtype=torch.float32, device=x.device)
        block = triton.next_power_of_2(cols)
        row_scales[(rows,)](x, self.scales, cols, self.norm.eps, BLOCK=block)
        scale_rows[(rows,)](x, self.norm.weight, self.scales, y, cols, BLOCK=block)
        return y
