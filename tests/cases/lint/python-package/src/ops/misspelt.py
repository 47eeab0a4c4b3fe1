from . import compat


@compat.jit
def fill(out_ptr):
    compat.tl.stroe(out_ptr, 1.0)
