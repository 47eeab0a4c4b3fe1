targets: [triton, ascend]
on: block-condition
severity: error
summary: no `if` or `while` on a block
message: this condition is a block of shape {{ site.shape }}, and a branch needs a scalar
help: use `tl.where` or a mask, or reduce the condition to a scalar
prevents:
  - Boolean value of Tensor with more than one value is ambiguous
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        if x > 0:
            x = x * 2
        tl.store(x_ptr + lanes, x)
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, tl.where(x > 0, x * 2, x))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        if tl.max(x, axis=0) > 0:
            x = x * 2
        tl.store(x_ptr + lanes, x)
