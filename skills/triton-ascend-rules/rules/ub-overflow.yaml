targets: [ascend]
on: buffer-use
severity:
  # The autotuner drops a configuration that overflows, and the sum of live blocks is an estimate.
  - when: site.bytes > limits.unified_buffer and not site.tuned
    level: error
  - level: warning
summary: blocks that are live together must fit the 192 KiB unified buffer
where: site.total > limits.unified_buffer
message: >-
  {% if site.bytes > limits.unified_buffer %}this block needs {{ site.product }} = {{ site.bytes }}{% else %}the blocks
  that are live together need {{ site.sum }} = {{ site.total }}{% endif %} bytes, and the unified buffer holds {{
  limits.unified_buffer }}
help: use a smaller block in a loop; 4,096 to 8,192 elements is a good start
prevents:
  - ub overflow, requires 2097152 bits while 1572864 bits available!
proof: compile
bad:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, BLOCK: tl.constexpr):
        lanes = tl.arange(0, BLOCK)
        tl.store(x_ptr + lanes, tl.load(x_ptr + lanes) + 1)

    kernel[(1,)](torch.empty(65536), BLOCK=65536)
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, y_ptr, BLOCK: tl.constexpr):
        lanes = tl.arange(0, BLOCK)
        x = tl.load(x_ptr + lanes)
        y = tl.load(y_ptr + lanes)
        tl.store(x_ptr + lanes, x + y)

    kernel[(1,)](torch.empty(32768), torch.empty(32768), BLOCK=32768)
good:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, BLOCK: tl.constexpr):
        lanes = tl.arange(0, BLOCK)
        tl.store(x_ptr + lanes, tl.load(x_ptr + lanes) + 1)

    kernel[(1,)](torch.empty(49152), BLOCK=49152)
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, y_ptr, BLOCK: tl.constexpr):
        lanes = tl.arange(0, BLOCK)
        x = tl.load(x_ptr + lanes)
        y = tl.load(y_ptr + lanes)
        tl.store(x_ptr + lanes, x + y)

    kernel[(1,)](torch.empty(24576), torch.empty(24576), BLOCK=24576)
