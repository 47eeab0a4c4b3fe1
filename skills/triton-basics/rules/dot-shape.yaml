targets: [triton, ascend]
on: dot
severity: error
summary: "`tl.dot` takes `[M, K]` and `[K, N]`"
where: site.problem in ["rank", "inner"]
message: >-
  `tl.dot` cannot multiply `{{ site.left }}` by `{{ site.right }}`: {{ "both need two or three axes, and the same
  number" if site.problem == "rank" else "the inner sizes differ" }}
help: use `tl.sum(a * b, axis=0)` for vectors, and `tl.trans` to line up the inner sizes
prevents:
  - input and other must have equal ranks >= 2
  - input and other must have equal reduction dimensions
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr, tl.dot(x, x))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        a = tl.load(x_ptr + lanes[:, None] * 32 + tl.arange(0, 32)[None, :])
        tl.store(x_ptr + lanes[:, None] * 64 + lanes[None, :], tl.dot(a, a))
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        a = tl.load(x_ptr + lanes[:, None] * 32 + tl.arange(0, 32)[None, :])
        tl.store(x_ptr + lanes[:, None] * 64 + lanes[None, :], tl.dot(a, tl.trans(a)))
