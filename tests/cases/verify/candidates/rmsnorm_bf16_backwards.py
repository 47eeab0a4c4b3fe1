import torch
import triton
import triton.language as tl
from torch import nn


@triton.jit
def rmsnorm_rows(x_ptr, w_ptr, y_ptr, cols, eps, STEP: tl.constexpr, BLOCK: tl.constexpr):
    base = tl.program_id(0) * cols
    squares = tl.zeros((STEP,), tl.float32)
    for done in range(0, cols, STEP):
        j = cols - 1 - done - tl.arange(0, STEP)
        part = tl.load(x_ptr + base + j, j >= 0, 0.0).to(tl.float32)
        squares += part * part
    i = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + base + i, i < cols, 0.0).to(tl.float32)
    unit = (x / tl.sqrt(tl.sum(squares, 0) / cols + eps)).to(tl.bfloat16)
    y = unit.to(tl.float32) * tl.load(w_ptr + i, i < cols, 0.0).to(tl.float32)
    tl.store(y_ptr + base + i, y.to(tl.bfloat16), i < cols)


class ModelNew(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.norm = nn.RMSNorm(features, eps=1e-5, dtype=torch.bfloat16)  # holds the parameters; never called

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x.contiguous()
        rows, cols = x.shape
        y = torch.empty_like(x)
        block = triton.next_power_of_2(cols)
        rmsnorm_rows[(rows,)](x, self.norm.weight, y, cols, self.norm.eps, STEP=256, BLOCK=block)
        return y
