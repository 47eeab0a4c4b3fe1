targets: [triton, ascend]
on: tensor-method
severity:
  # It is a built-in on 3.2, and not a jit function as the other reductions are.
  - when: site.name == "xor_sum"
    level: off
  - when: site.has("fork") and site.fork
    level: warning
  - level: error
summary: no torch methods or dtypes in a kernel, such as `.float()`, `.stride(0)` or `torch.float32`
# A parameter may be a tuple or a descriptor, but none of those has these methods of arrays.
where: >-
  site.on != "parameter" or site.name in ["astype", "contiguous", "data_ptr", "dim", "float", "half", "long", "size",
  "stride", "unsqueeze"]
message: >-
  {% if site.on == "dtype" %}`{{ site.text }}` is a type of torch, not of Triton{% elif site.on == "constant" %}a
  constexpr has no `.{{ site.name }}`{% else %}a Triton value has no usable `.{{ site.name }}`{% endif %}
help: write `tl.cast(x, tl.float32)`, `x[:, None]` and `tl.sum(x, axis=0)`, and pass sizes and strides as arguments
fix: >-
  {% if site.on == "dtype" and site.name in ["float16", "bfloat16", "float32", "int8", "int16", "int32", "int64"]
  %}{{ site.tl }}.{{ site.name }}{% endif %}
prevents:
  - "'tensor' object has no attribute 'float'"
  - "'constexpr' object has no attribute 'to'"
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x.float())
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x * x_ptr.stride(0))
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x.to(torch.float32))
  - target: triton@3.2
    code: |
      import triton
      import triton.language as tl

      @triton.jit
      def kernel(x_ptr):
          lanes = tl.arange(0, 64)
          x = tl.load(x_ptr + lanes)
          tl.store(x_ptr + lanes, x / x.sum(0))
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, BLOCK: tl.constexpr = 64):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x / BLOCK.to(tl.float32))

    kernel[(1,)](torch.empty(64))
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x.to(tl.float32))
  - target: triton@3.6
    code: |
      import triton
      import triton.language as tl

      @triton.jit
      def kernel(x_ptr):
          lanes = tl.arange(0, 64)
          x = tl.load(x_ptr + lanes)
          tl.store(x_ptr + lanes, x / x.sum(0))
  - target: triton@3.6
    code: |
      import torch
      import triton
      import triton.language as tl
      from collections import namedtuple

      View = namedtuple("View", "ptr stride")

      @triton.jit
      def kernel(view):
          lanes = tl.arange(0, 64)
          tl.store(view.ptr + lanes * view.stride, 1.0)

      kernel[(1,)](View(torch.empty(128), 2))
