from .compat import tl, triton


@triton.jit
def odd_lanes():
    return tl.arange(0, 100)
