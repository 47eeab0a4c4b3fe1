targets: [triton, ascend]
on: loop-form
severity: error
summary: a `for` runs over `range`, `tl.range` or `tl.static_range`, with scalar integer bounds
message: >-
  {{ {"iterable": "a kernel cannot loop over this", "float-bound": "this loop bound is a float", "block-bound": "this
  loop bound is a block", "else": "a loop cannot have an `else`", "forever": "`while True` does not
  compile"}[site.problem] }}
help: loop over `range` with integer scalars, and give it a negative step to go backwards
prevents:
  - For upper bound must be a scalar
  - For loop bounds and step must all be ints
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        for i in reversed(range(n)):
            tl.store(x_ptr + i, 1.0)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        for v in x:
            tl.store(x_ptr, v)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        for i in range(n / 2):
            tl.store(x_ptr + i, 1.0)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        for i in range(lanes):
            tl.store(x_ptr + i, 1.0)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        while True:
            tl.store(x_ptr, 1.0)
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        for i in range(n - 1, -1, -1):
            tl.store(x_ptr + i, 1.0)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        for i in tl.static_range(2):
            tl.store(x_ptr + i, 1.0)
        else:
            pass
