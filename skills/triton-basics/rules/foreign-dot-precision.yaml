targets: [triton]
on: dot
severity: error
summary: '`input_precision="hf32"` is for Ascend only'
where: not site.problem and site.precision == "hf32"
message: a GPU has no `"hf32"`
help: pass `"tf32"` or `"ieee"`
prevents:
  - input_precision must be one of
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        tile = tl.load(x_ptr + lanes[:, None] * 64 + lanes[None, :])
        tl.store(x_ptr + lanes[:, None] * 64 + lanes[None, :], tl.dot(tile, tile, input_precision="hf32"))
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        tile = tl.load(x_ptr + lanes[:, None] * 64 + lanes[None, :])
        tl.store(x_ptr + lanes[:, None] * 64 + lanes[None, :], tl.dot(tile, tile, input_precision="ieee"))
