targets: [triton, ascend]
on: unmasked-tail
severity: warning
summary: mask every load and store of a tile when the grid is rounded up
message: >-
  {{ "the same offsets are masked elsewhere" if site.has("mask") else "the grid is rounded up" }}, so this {{
  site.operation }} {{ "runs" if site.certain else "can run" }} past the end in the last tile
help: pass `mask={{ site.mask if site.has("mask") and site.mask | length < 40 else "offsets < n" }}`
proof: judgement
bad:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0)

    kernel[(triton.cdiv(1000, 64),)](torch.empty(1000), 1000, BLOCK=64)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0)

    def fill(x, n):
        kernel[(triton.cdiv(n, 64),)](x, n, BLOCK=64)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, y_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(y_ptr + offsets, tl.load(x_ptr + offsets, mask=offsets < n))
good:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    kernel[(triton.cdiv(1000, 64),)](torch.empty(1000), 1000, BLOCK=64)
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0)

    kernel[(triton.cdiv(1024, 64),)](torch.empty(1024), 1024, BLOCK=64)
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, None)

    kernel[(triton.cdiv(1000, 64),)](torch.empty(1000), 1000, BLOCK=64)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + tl.program_id(1) * n + offsets, 1.0)

    def fill(x, n):
        kernel[(triton.cdiv(n, 64),)](x, n, BLOCK=64)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, padded_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(padded_ptr + offsets, tl.load(x_ptr + offsets, mask=offsets < n, other=0.0))
