targets: [triton, ascend]
on: launch
severity: warning
summary: a grid has at most three entries
where: site.loses_programs
message: the grid has {{ site.grid_rank }} entries, and only three are read
help: fold the others into one axis, and split it with `//` and `%`
proof: judgement
bad:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    kernel[(2, 2, 2, 2)](torch.empty(1000), 1000, BLOCK=64)
good:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    kernel[(4, 2, 2)](torch.empty(1000), 1000, BLOCK=64)
