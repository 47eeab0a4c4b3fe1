import torch
import triton
import triton.language as tl
from torch import nn


@triton.jit
def pool_blocks(x_ptr, y_ptr, n, length, pooled, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    best = tl.full((BLOCK,), float("-inf"), tl.float32)
    for tap in tl.static_range(3):
        j = i % pooled * 2 + tap - 1
        x = tl.load(x_ptr + i // pooled * length + j, (i < n) & (j >= 0) & (j < length), 0.0)
        best = tl.maximum(best, x)
    tl.store(y_ptr + i, best, i < n)


class ModelNew(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x.contiguous()
        batch, channels, length = x.shape
        pooled = (length + 1) // 2
        y = torch.empty((batch, channels, pooled), dtype=x.dtype, device=x.device)
        pool_blocks[(triton.cdiv(y.numel(), 512),)](x, y, y.numel(), length, pooled, BLOCK=512)
        return y
