targets: [triton, ascend]
on: scalar-pointer
severity: error
summary: a single pointer takes no block of values and no block mask
message: >-
  the {{ "`other` value" if site.argument == "other" else site.argument }} is a block of shape {{ site.shape }}, and the
  pointer is a scalar
help: add offsets to the pointer, or reduce the block to a scalar first
prevents:
  - Mask argument cannot be block type if pointer argument is not a block
  - Value argument cannot be block type if pointer argument is not a block
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr, x)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        tl.store(x_ptr, 1.0, mask=lanes < n)
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr, tl.sum(x, axis=0))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        tl.store(x_ptr + lanes, 1.0)
