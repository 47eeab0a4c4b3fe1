import torch
import triton
import triton.language as tl
from torch import nn


@triton.jit
def softmax_rows(x_ptr, y_ptr, cols, BLOCK: tl.constexpr):
    base = tl.program_id(0) * cols
    acc = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, cols, BLOCK):
        i = start + tl.arange(0, BLOCK)
        acc += tl.exp(tl.load(x_ptr + base + i, i < cols, float("-inf")))
    total = tl.sum(acc, 0)
    for start in range(0, cols, BLOCK):
        i = start + tl.arange(0, BLOCK)
        v = tl.load(x_ptr + base + i, i < cols, 0.0)
        tl.store(y_ptr + base + i, tl.exp(v) / total, i < cols)


class ModelNew(nn.Module):
    def forward(self, x):
        x = x.contiguous()
        y = torch.empty_like(x)
        softmax_rows[(x.shape[0],)](x, y, x.shape[1], BLOCK=1024)
        return y
