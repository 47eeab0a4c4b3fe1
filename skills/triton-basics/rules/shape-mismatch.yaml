targets: [triton, ascend]
on: shape-mismatch
severity: error
summary: shapes that meet are equal on each axis, or 1
where: site.operation not in ["reshape", "trans"]
message: >-
  {% if site.operation in ["store", "mask"] %}a {{ "value" if site.operation == "store" else "mask" }} of shape {{
  site.left }} does not fit pointers of shape {{ site.right }}{% else %}`{{ site.operation }}` cannot broadcast {{
  site.left }} with {{ site.right }}{% endif %}
help: give each axis its place with `rows[:, None]` and `columns[None, :]`, in offsets and masks alike
prevents:
  - "Cannot make_shape_compatible: incompatible dimensions"
  - Cannot broadcast, rank mismatch
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x + tl.arange(0, 32))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x[:, None] * x[None, :])
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tile = tl.load(x_ptr + lanes[:, None] * 64 + lanes[None, :])
        tl.store(x_ptr + lanes[:, None] * 64 + lanes[None, :], tile + x)
