targets: [triton, ascend]
on: shape-mismatch
severity: error
summary: a reshape spells out every size and keeps the element count; `tl.trans` needs two axes
where: site.operation in ["reshape", "trans"]
message: >-
  {% if site.operation == "trans" %}a value of shape {{ site.left }} cannot be transposed{% else %}{{ site.left }}
  cannot be reshaped to {{ site.right }}{% endif %}
help: write each size, with no `-1`, and add an axis with `x[:, None]`
prevents:
  - reshape() cannot change total number of elements in tensor
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr, tl.sum(tl.reshape(x, (8, 4))))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr, tl.sum(tl.reshape(x, (8, -1))))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, tl.trans(x))
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr, tl.sum(tl.reshape(x, (8, 8))))
