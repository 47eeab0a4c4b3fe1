targets: [triton, ascend]
on: not-constexpr
severity: error
summary: the bounds of `tl.arange` are constexpr integers
where: site.callee == "arange"
message: >-
  `tl.{{ site.callee }}` needs constexpr integers, and {{ {"run-time": "this is a run-time value", "local": "this
  stopped being a constant when it was assigned to a plain variable", "float": "this is a float"}[site.problem] }}
help: "write `start + tl.arange(0, BLOCK)`, and annotate parameters and locals, as in `HALF: tl.constexpr = BLOCK // 2`"
prevents:
  - arange's arguments must be of type tl.constexpr
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        tl.store(x_ptr + tl.arange(0, n), 1.0)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        start = tl.program_id(0) * 64
        tl.store(x_ptr + tl.arange(start, start + 64), 1.0)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        size = 64
        tl.store(x_ptr + tl.arange(0, size), 1.0)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        tl.store(x_ptr + tl.arange(0, 64 / 2), 1.0)
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        SIZE: tl.constexpr = 64
        tl.store(x_ptr + tl.arange(0, SIZE // 2), 1.0)
