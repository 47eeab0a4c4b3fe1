import torch
import triton
import triton.language as tl
from torch import nn


@triton.jit
def log_blocks(x_ptr, y_ptr, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y_ptr + i, tl.log(tl.load(x_ptr + i, i < n, 1.0)), i < n)


class ModelNew(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x.contiguous()
        n, blocks = x.numel(), triton.cdiv(x.numel(), 1024)
        padded = torch.empty(16 + blocks * 1024, dtype=x.dtype, device=x.device)
        y = padded[16 : 16 + n]
        log_blocks[(blocks,)](x, y, n, BLOCK=1024)
        return y.view(x.shape)
