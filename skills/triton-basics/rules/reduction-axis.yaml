targets: [triton, ascend]
on: axis
severity: error
summary: a reduction names an axis that exists; `tl.max(x, y)` is not `tl.maximum`
where: site.callee not in ["program_id", "num_programs"]
message: >-
  {% if site.axis == "tensor" %}the second argument of `tl.{{ site.callee }}` is an axis, and not a value{% else
  %}`tl.{{ site.callee }}` is given axis {{ site.axis }} of a value of rank {{ site.rank }}{% endif %}
help: use `tl.maximum` or `tl.minimum` for two values; a reduction drops its axis unless `keep_dims=True`
prevents:
  - invalid axis 1. Expected -1 <= axis < 1
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x / tl.sum(x, axis=1))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, tl.max(x, x * 2))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, tl.max(x, 0.0))
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x - tl.max(x, -1))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, tl.maximum(x, x * 2))
