import triton
import triton.language as tl

from ops.broken import odd_lanes


@triton.jit
def clear(out_ptr):
    tl.store(out_ptr + odd_lanes(), 0.0)
