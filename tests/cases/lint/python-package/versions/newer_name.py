import triton
import triton.language as tl


@triton.jit
def pick(values, indices):
    return tl.gather(values, indices, 0)
