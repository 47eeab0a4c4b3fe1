targets: [ascend]
on: dot
severity:
  - versions: [ascend@3.2]
    level: error
  - when: site.precision == "tf32x3"
    level: error
summary: no TF32 in `tl.dot` on 3.2, and `"hf32"` for fp32 only
where: not site.problem and (site.precision in ["tf32", "tf32x3"] or site.precision == "hf32" and site.dtype != "fp32")
message: >-
  {% if site.precision == "hf32" %}`"hf32"` needs fp32 operands, and these are `{{ site.dtype }}`{% else %}Ascend has no
  TF32{% endif %}
help: pass `input_precision="ieee"`, or `"hf32"` for fp32 operands
prevents:
  - allow_tf32 is deprecated, please use input_precision='hf32' on Ascend instead
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        tile = tl.load(x_ptr + lanes[:, None] * 64 + lanes[None, :])
        tl.store(x_ptr + lanes[:, None] * 64 + lanes[None, :], tl.dot(tile, tile, allow_tf32=True))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        tile = tl.load(x_ptr + lanes[:, None] * 64 + lanes[None, :])
        tl.store(x_ptr + lanes[:, None] * 64 + lanes[None, :], tl.dot(tile, tile, input_precision="tf32"))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        tile = tl.load(x_ptr + lanes[:, None] * 64 + lanes[None, :])
        tl.store(x_ptr + lanes[:, None] * 64 + lanes[None, :], tl.dot(tile, tile, input_precision="tf32x3"))
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(a_ptr, b_ptr, c_ptr):
        rows, columns, inner = tl.arange(0, 16), tl.arange(0, 16), tl.arange(0, 16)
        a = tl.load(a_ptr + rows[:, None] * 16 + inner[None, :])
        b = tl.load(b_ptr + inner[:, None] * 16 + columns[None, :])
        tl.store(c_ptr + rows[:, None] * 16 + columns[None, :], tl.dot(a, b, input_precision="hf32"))

    a = torch.empty(16, 16, dtype=torch.float16)
    b = torch.empty(16, 16, dtype=torch.float16)
    kernel[(1,)](a, b, torch.empty(16, 16))
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        tile = tl.load(x_ptr + lanes[:, None] * 64 + lanes[None, :])
        tl.store(x_ptr + lanes[:, None] * 64 + lanes[None, :], tl.dot(tile, tile, input_precision="hf32"))
