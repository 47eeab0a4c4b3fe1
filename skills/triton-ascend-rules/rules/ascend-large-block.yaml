targets: [ascend]
on: buffer-use
severity: warning
summary: avoid a block of 65,536 elements or more
# The last factor of the product is the size of an element. A block that overflows is left to `ub-overflow`.
where: >-
  site.bytes >= 65536 * (site.product | split(" x ") | last | int) and not (limits.has("unified_buffer") and site.total
  > limits.unified_buffer)
message: >-
  this block holds {{ site.bytes // (site.product | split(" x ") | last | int) }} elements, and Ascend guidance asks for
  fewer than 65536
help: split the block with an inner loop
proof: guidance
bad:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, BLOCK: tl.constexpr):
        lanes = tl.arange(0, BLOCK)
        tl.store(x_ptr + lanes, tl.load(x_ptr + lanes) + 1)

    kernel[(1,)](torch.empty(65536, dtype=torch.float16), BLOCK=65536)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        tl.store(x_ptr + tl.arange(0, 65536), 0)
good:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, BLOCK: tl.constexpr):
        lanes = tl.arange(0, BLOCK)
        tl.store(x_ptr + lanes, tl.load(x_ptr + lanes) + 1)

    kernel[(1,)](torch.empty(32768, dtype=torch.float16), BLOCK=32768)
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, BLOCK: tl.constexpr):
        lanes = tl.arange(0, 64)
        for start in range(0, BLOCK, 64):
            tl.store(x_ptr + start + lanes, 1.0)

    kernel[(1,)](torch.empty(131072), BLOCK=131072)
