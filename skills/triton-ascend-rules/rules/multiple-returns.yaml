targets: [ascend]
on: multiple-returns
severity: warning
versions: [ascend@3.2]
summary: a helper returns a block from one place only on 3.2
message: a helper that returns blocks from run-time branches fails in lowering
help: assign in the branches, and return once at the end
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def scale(v, n):
        if n > 8:
            return v * 2
        return v * 3

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, scale(x, n))
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def scale(v, n):
        if n > 8:
            v = v * 2
        else:
            v = v * 3
        return v

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, scale(x, n))
