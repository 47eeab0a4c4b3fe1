targets: [ascend]
on: buffer-use
severity: advice
summary: leave half of the unified buffer for double buffering
where: site.total > limits.unified_buffer // 2 and site.total <= limits.unified_buffer
message: live blocks take {{ site.sum }} = {{ site.total }} bytes, over half of the unified buffer
help: halve the block, so that the next one can load while this one is computed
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

    kernel[(1,)](torch.empty(32768), BLOCK=32768)
good:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, BLOCK: tl.constexpr):
        lanes = tl.arange(0, BLOCK)
        tl.store(x_ptr + lanes, tl.load(x_ptr + lanes) + 1)

    kernel[(1,)](torch.empty(8192), BLOCK=8192)
