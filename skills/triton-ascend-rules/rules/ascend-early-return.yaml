targets: [ascend]
on: statement
severity: warning
summary: avoid an early `return` in a launched kernel
where: site.kind == "return" and site.launched and site.early and not site.in_loop
message: Ascend guidance forbids an early `return`, though the compiler accepts it
help: put the work under `if`, or mask it
proof: guidance
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        i = tl.program_id(0)
        if i >= n:
            return
        tl.store(x_ptr + i, 1.0)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        if n == 0:
            return
        tl.store(x_ptr, 1.0)
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        i = tl.program_id(0)
        if i < n:
            tl.store(x_ptr + i, 1.0)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def double(v):
        return v * 2

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, double(x))
