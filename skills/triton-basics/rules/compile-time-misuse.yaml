targets: [triton, ascend]
on: compile-time
severity: error
summary: a constexpr is declared once, and `tl.static_assert` and f-strings take constants
message: >-
  {{ {"redeclared": "this constexpr is already declared", "false-assert": "this assertion is false, so the kernel cannot
  compile", "run-time-assert": "`tl.static_assert` cannot test a run-time value", "f-string": "an f-string cannot hold a
  run-time value", "print": "`print` needs a string first"}[site.problem] }}
help: give each constexpr its own name; use `tl.device_assert` and `tl.device_print("label", x)` for run-time values
prevents:
  - constexpr cannot be reassigned
  - Assertion condition could not be determined at compile-time
  - Cannot evaluate f-string containing non-constexpr conversion values
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        GAIN: tl.constexpr = 2
        GAIN: tl.constexpr = 3
        tl.store(x_ptr + lanes, x * GAIN)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.static_assert(n > 0)
        tl.store(x_ptr + lanes, x)
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, BLOCK: tl.constexpr):
        tl.static_assert(BLOCK >= 128)
        tl.store(x_ptr, 1.0)

    kernel[(1,)](torch.empty(64), BLOCK=64)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        print(f"n is {n}")
        tl.store(x_ptr + lanes, x)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        print(x)
        tl.store(x_ptr + lanes, x)
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def unfinished(v):
        tl.static_assert(False, "not written yet")

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.static_assert(x.shape[0] == 64, f"bad input: {x}")
        tl.store(x_ptr + lanes, x)
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, BLOCK: tl.constexpr):
        tl.static_assert(BLOCK >= 64)
        tl.store(x_ptr, 1.0)

    kernel[(1,)](torch.empty(64), BLOCK=64)
