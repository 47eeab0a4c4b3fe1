import torch
import triton
import triton.language as tl
from torch import nn


@triton.jit
def scan_columns(xt_ptr, y_ptr, rows, cols, BLOCK: tl.constexpr):
    col = tl.program_id(0)
    carry = tl.zeros((1,), tl.float32)
    for start in range(0, rows, BLOCK):
        i = start + tl.arange(0, BLOCK)
        x = tl.load(xt_ptr + col * rows + i, i < rows, 0.0)
        tl.store(y_ptr + i * cols + col, carry + tl.cumsum(x, 0), i < rows)
        carry += tl.sum(x, 0)


class ModelNew(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        rows, cols = x.shape
        y = torch.empty((rows, cols), dtype=x.dtype, device=x.device)
        scan_columns[(cols,)](x.t().contiguous(), y, rows, cols, BLOCK=256)
        return y
