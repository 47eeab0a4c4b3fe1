import triton
import triton.language as tl

from second import *
from second import ping


@triton.jit
def pong(N: tl.constexpr):
    return ping(N) + tl.arange(0, 3) + absent
