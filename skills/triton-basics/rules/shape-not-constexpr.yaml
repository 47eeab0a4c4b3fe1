targets: [triton, ascend]
on: not-constexpr
severity: error
summary: shapes, and the bounds of `tl.static_range`, are constexpr
where: site.callee != "arange"
message: >-
  `tl.{{ site.callee }}` needs {{ "a tuple" if site.problem == "not-a-tuple" else "constexpr integers" }}, and {{
  {"run-time": "this is a run-time value", "local": "this stopped being a constant when it was assigned to a plain
  variable", "float": "this is a float", "not-a-tuple": "this is a single value"}[site.problem] }}
help: use a constexpr tile, as in `tl.zeros((BLOCK,), tl.float32)`, and loop over a run-time size with `range`
prevents:
  - Shape element 0 must have type `constexpr[int]`
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        tl.store(x_ptr + lanes, tl.zeros((n,), tl.float32))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        tl.store(x_ptr + lanes, tl.zeros(64, tl.float32))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        for i in tl.static_range(n):
            tl.store(x_ptr + i, 1.0)
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        tl.store(x_ptr + lanes, tl.zeros([64], tl.float32))
