from elsewhere.compat import tl, triton


@triton.jit
def clear(out_ptr):
    tl.store(out_ptr + tl.arange(0, 24), 0.0)
