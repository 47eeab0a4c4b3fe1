targets: [ascend]
on: pointer-select
severity: error
versions: [ascend@3.2]
summary: no run-time choice between two base pointers on 3.2
message: a run-time choice between `{{ site.left }}` and `{{ site.right }}` crashes the compiler
help: load from both and choose the value; choosing between offsets is fine
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, y_ptr, n):
        lanes = tl.arange(0, 64)
        tl.store(x_ptr + lanes, tl.load(tl.where(lanes < n, x_ptr + lanes, y_ptr + lanes)))
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, y_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, tl.where(lanes < n, x, tl.load(y_ptr + lanes)))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        tl.store(x_ptr + lanes, tl.load(x_ptr + tl.where(lanes < n, lanes, 0)))
