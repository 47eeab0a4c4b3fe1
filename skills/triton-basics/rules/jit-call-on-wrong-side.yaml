targets: [triton, ascend]
on: wrong-side
severity: error
summary: the host launches a kernel with `[grid]` and calls no `tl` function; a kernel launches nothing
# Some functions of `tl` do work on the host. These are the ones that people call there by mistake.
where: >-
  site.problem in ["kernel-without-launch", "launch-in-kernel"] or site.problem == "language-on-host" and site.name in
  ["tl.arange", "tl.cdiv", "tl.dot", "tl.load", "tl.program_id", "tl.store", "tl.sum", "tl.zeros"]
message: >-
  {% if site.problem == "kernel-without-launch" %}`{{ site.name }}` is called from the host with no grid{% elif
  site.problem == "launch-in-kernel" %}a kernel cannot launch `{{ site.name }}`{% else %}`{{ site.name }}` works only
  inside a kernel{% endif %}
help: write `kernel[grid](...)` and `triton.cdiv` on the host, and call a helper without a grid in a kernel
fix: '{% if site.name == "tl.cdiv" %}{{ site.triton }}.cdiv{% endif %}'
prevents:
  - Cannot call @triton.jit'd outside of the scope of a kernel
proof: launch
bad:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    kernel(torch.empty(64), 64, BLOCK=64)
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    kernel[(tl.cdiv(1000, 64),)](torch.empty(1000), 1000, BLOCK=64)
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
        tl.store(x_ptr + lanes, double[(1,)](x))
good:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    kernel[(triton.cdiv(1000, 64),)](torch.empty(1000), 1000, BLOCK=64)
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
