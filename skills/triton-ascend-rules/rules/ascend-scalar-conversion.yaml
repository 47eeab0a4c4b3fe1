targets: [ascend]
on: python-cast
severity: error
summary: no `float(v)`, `int(v)`, `tl.float16(v)` or `math.sqrt(v)` of a run-time value
message: >-
  {% if site.callee == "python" %}`{{ site.name }}` is Python's, and cannot
  take the run-time value `{{ site.argument }}`{% else %}`{{ site.name }}` is a type, and cannot be called{% endif %}
help: convert with `tl.cast(v, tl.float32)`, since Ascend has no fp64, and use `tl.sqrt` and its like for `math`
fix: >-
  {% if site.callee == "dtype" and site.count == 1 and site.text == site.name ~ "(" ~ site.argument ~ ")"
  %}{{ site.tl }}.cast({{ site.argument }}, {{ site.name }}){% endif %}
prevents:
  - float() argument must be a string or a real number, not 'tensor'
  - "'dtype' object is not callable"
  - must be real number, not tensor
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x / float(n))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x / tl.float32(n))
  - |
    import math
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x / math.sqrt(n))
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, tl.maximum(x / tl.cast(n, tl.float32), float("-inf")))
  - |
    import math
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x / math.sqrt(64))
