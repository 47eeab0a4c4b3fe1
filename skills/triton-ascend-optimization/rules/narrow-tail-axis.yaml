targets: [ascend]
on: tail-axis
severity: warning
summary: a block's last axis is at least 32 bytes
where: site.bytes < 32
message: the last axis is {{ site.bytes }} bytes, and Ascend pads it to 32
help: flatten the block, or put a longer axis last
proof: guidance
bad:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        offsets = tl.arange(0, 64)[:, None] * n + tl.arange(0, 3)[None, :]
        tl.store(x_ptr + offsets, tl.load(x_ptr + offsets) * 2)

    kernel[(1,)](torch.empty(64, 100), 100)
good:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        offsets = tl.arange(0, 64)[:, None] * n + tl.arange(0, 8)[None, :]
        tl.store(x_ptr + offsets, tl.load(x_ptr + offsets) * 2)

    kernel[(1,)](torch.empty(64, 100), 100)
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        offsets = tl.arange(0, 64)[:, None] * n + tl.arange(0, 1)[None, :]
        tl.store(x_ptr + offsets, tl.load(x_ptr + offsets) * 2)

    kernel[(1,)](torch.empty(64, 100), 100)
