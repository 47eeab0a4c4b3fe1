targets: [triton]
on: launch
severity: error
summary: "`num_warps` is a power of two"
where: site.num_warps not in [1, 2, 4, 8, 16, 32, 64]
message: "`num_warps` is {{ site.num_warps }}, which is not a power of two"
help: use 1, 2, 4, 8, 16 or 32
prevents:
  - num_warps must be a power of 2
proof: launch
bad:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    kernel[(1,)](torch.empty(64), 64, BLOCK=64, num_warps=6)
good:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    kernel[(1,)](torch.empty(64), 64, BLOCK=64, num_warps=8)
