targets: [triton, ascend]
on: type-change
severity: error
summary: a variable keeps its type and shape through a run-time loop
where: site.construct == "loop"
message: "`{{ site.name }}` enters the loop as `{{ site.before }}` and becomes `{{ site.after }}`"
help: start it as it will end, as in `total = tl.zeros((BLOCK,), tl.float32)`
prevents:
  - Loop-carried variable total has initial type fp32 but is re-assigned to
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        total = 0.0
        for i in range(n):
            total += x
        tl.store(x_ptr + lanes, total)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        total = 0
        for i in range(n):
            total += 0.5
        tl.store(x_ptr + lanes, total)
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        total = 0.0
        for i in range(n):
            total += tl.sum(x, axis=0)
        tl.store(x_ptr + lanes, total)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        total = 0.0
        for i in tl.static_range(2):
            total += x
        tl.store(x_ptr + lanes, total)
