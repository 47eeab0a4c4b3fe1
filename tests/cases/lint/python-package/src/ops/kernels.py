from .compat import jit, registered, tl, triton, wide_configs, with_size


@triton.jit
def lanes(WIDTH: tl.constexpr):
    return tl.arange(0, WIDTH)


@triton.jit
def store_rows(pointers, WIDTH):
    tl.store(pointers + tl.arange(0, WIDTH), 0.0)


@registered
@jit
def fill(out_ptr, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out_ptr + at, 1.0, mask=at < n)


@with_size
@triton.jit
def sized_fill(out_ptr, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out_ptr + at, 1.0, mask=at < n)


@triton.autotune(wide_configs(), key=["n"])
@triton.jit
def tuned_fill(out_ptr, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out_ptr + at, 1.0, mask=at < n)
