import triton
import triton.language as tl

IS_NEW = tl.constexpr(triton.__version__ >= "3")


@triton.jit
def soft(v):
    if IS_NEW:
        return tl.log(tl.exp(v) + 1)
    else:
        return tl.libdevice.log1p(tl.exp(v))
