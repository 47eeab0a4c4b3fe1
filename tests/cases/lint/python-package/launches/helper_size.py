import triton
import triton.language as tl

from ops.kernels import lanes


@triton.jit
def clear(out_ptr):
    tl.store(out_ptr + lanes(24), 0.0)
