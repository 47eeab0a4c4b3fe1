import triton
import triton.language as tl


@triton.jit
def clear(out_ptr, stride):
    tl.store(out_ptr + tl.program_id(0) * stride.to(tl.int64), 0.0)


def run(x):
    clear[(4,)](x, x.stride(1))
