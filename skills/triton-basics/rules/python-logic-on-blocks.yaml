targets: [triton, ascend]
on: block-logic
severity: advice
summary: use `&`, `|`, `tl.minimum` and `tl.maximum` on blocks
message: Python's `{{ site.operator }}` is applied to a block
help: write `&` and `|` on parenthesised comparisons, and `tl.minimum` or `tl.maximum`
proof: judgement
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, tl.where(lanes > 0 and lanes < n, x, 0.0))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, max(x, 0.0))
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, tl.where((lanes > 0) & (lanes < n), x, 0.0))
