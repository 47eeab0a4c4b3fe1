"""A faulty Ascend kernel, for `skills lint examples`."""

import torch_npu  # noqa: F401
import triton
import triton.language as tl


@triton.jit
def first_positive(x_ptr, index_ptr, n):
    for i in range(n):
        if tl.load(x_ptr + i) > 0:
            tl.store(index_ptr, i)
            break
