import triton
import triton.language as tl


def width(_semantic=None):
    return tl.constexpr(64)


width.__triton_builtin__ = True


@triton.jit
def clear(out_ptr):
    tl.store(out_ptr + tl.arange(0, width()), 0.0)
