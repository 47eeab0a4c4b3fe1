targets: [triton, ascend]
on: type-change
severity: error
summary: a value has one type and shape on both sides of a run-time branch
where: site.construct != "loop"
message: >-
  {{ site.name if site.construct != "if" else "`" ~ site.name ~ "`" }} is `{{ site.before }}` on one path and `{{
  site.after }}` on the other
help: give both sides one type and shape, use `tl.where`, or make the condition constexpr
prevents:
  - Mismatched type for y between then block
  - Ternary expression with dynamic condition has inconsistent types
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        if n > 8:
            y = x
        else:
            y = 0.0
        tl.store(x_ptr + lanes, y)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x if n > 8 else 0.0)
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, tl.where(n > 8, x, 0.0))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, KEEP: tl.constexpr = True):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x if KEEP else 0.0)
