targets: [triton, ascend]
on: plain-function
severity: error
summary: a kernel calls only `tl` functions and `@triton.jit` helpers
message: >-
  `{{ site.name }}` {{ {"file": "has no `@triton.jit`, so a kernel cannot call it", "builtin": "is a Python built-in
  that kernels lack", "triton": "works on the host and on constants, not on run-time values", "library": "cannot run in
  a kernel"}[site.origin] }}
help: decorate a helper with `@triton.jit`, and use `tl.abs`, `tl.sum`, `tl.cdiv` and their like
fix: >-
  {% if site.positional and (site.origin ~ " " ~ site.name) in ["builtin abs", "triton triton.cdiv"] %}{{ site.tl }}.{{
  site.name | replace("triton.", "") }}{% endif %}
prevents:
  - Unsupported function referenced
  - abs is not defined
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    def double(v):
        return v * 2

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, double(x))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, abs(x))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x * triton.cdiv(n, 64))
good:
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
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x * min(n, 64))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x * triton.cdiv(100, 64))
