targets: [triton, ascend]
on: autotune
severity:
  # A fork has options of its own, which are spelled in lower case as Triton's are.
  - when: site.has("fork") and site.fork and site.name == site.name | lower
    level: advice
  - when: site.problem != "key"
    level: error
  - versions: [triton>=3.9]
    level: error
  - level: warning
summary: autotune keys, config entries and `meta[...]` name parameters of the kernel
where: site.problem != "order"
message: >-
  {% if site.problem == "no-key" %}`triton.autotune` needs `key=`{% else %}`{{ site.name }}` is not a parameter of the
  kernel{% endif %}
help: use the kernel's own parameter names
prevents:
  - key contains names that are not kernel arguments
proof: launch
bad:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 128})], key=["size"])
    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    kernel[(1,)](torch.empty(64), 64)
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 128})])
    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    kernel[(1,)](torch.empty(64), 64)
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.autotune([triton.Config({"SIZE": 64}), triton.Config({"SIZE": 128})], key=["n"])
    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    kernel[(1,)](torch.empty(64), 64, BLOCK=64)
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 128})], key=["n"], restore_value=["x"])
    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    kernel[(1,)](torch.empty(64), 64)
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    kernel[lambda meta: (64 // meta["SIZE"],)](torch.empty(64), 64, BLOCK=64)
good:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 128})], key=["n"])
    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    kernel[(1,)](torch.empty(64), 64)
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    kernel[lambda meta: (triton.cdiv(1000, meta["BLOCK"]),)](torch.empty(1000), 1000, BLOCK=64)
