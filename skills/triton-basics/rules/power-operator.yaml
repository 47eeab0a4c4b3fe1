targets: [triton, ascend]
on: operand-type
severity: error
summary: no `**` or `@` on run-time values
where: site.operator in ["**", "@"]
message: "`{{ site.operator }}` does not take run-time values"
help: write `x * x`, `tl.sqrt(x)` or `tl.exp(p * tl.log(x))` for `**`, and `tl.dot(a, b)` for `@`
prevents:
  - "'tensor' object has no attribute '__pow__'"
  - "unsupported operand type(s) for **: 'tensor' and 'int'"
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x**2)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        tile = tl.load(x_ptr + lanes[:, None] * 64 + lanes[None, :])
        tl.store(x_ptr + lanes[:, None] * 64 + lanes[None, :], tile @ tile)
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x * x)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x * 64**-0.5)
