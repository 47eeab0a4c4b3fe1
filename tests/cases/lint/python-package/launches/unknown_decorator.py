import torch

import triton
import triton.language as tl
from elsewhere import cached


@cached
@triton.jit
def fill(out_ptr, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out_ptr + at, 1.0, mask=at < n)


fill[(1,)](torch.empty(64), BLOCK=64)
