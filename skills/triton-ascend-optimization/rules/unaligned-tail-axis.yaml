targets: [ascend]
on: tail-axis
severity: advice
summary: a block's last axis is a multiple of 32 bytes, or of 512 with `tl.dot`
where: site.bytes >= 32 and site.bytes % (512 if site.with_dot else 32) != 0
message: the last axis is {{ site.bytes }} bytes, which is not a multiple of {{ 512 if site.with_dot else 32 }}
help: round the last axis up, and mask the rest
proof: guidance
bad:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        offsets = tl.arange(0, 64)[:, None] * n + tl.arange(0, 12)[None, :]
        tl.store(x_ptr + offsets, tl.load(x_ptr + offsets) * 2)

    kernel[(1,)](torch.empty(64, 100), 100)
good:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        offsets = tl.arange(0, 64)[:, None] * n + tl.arange(0, 16)[None, :]
        tl.store(x_ptr + offsets, tl.load(x_ptr + offsets) * 2)

    kernel[(1,)](torch.empty(64, 100), 100)
