import triton
import triton.language as tl

from first import *
from first import pong


@triton.jit
def ping(N: tl.constexpr):
    return pong(N)
