targets: [triton, ascend]
on: dot
severity: error
summary: "`tl.dot` takes two operands of one float type, or of int8"
where: site.problem in ["dtype", "integer", "out-dtype"]
message: >-
  {% if site.problem == "out-dtype" %}`tl.dot` cannot give `bf16`{% else %}`tl.dot` cannot multiply `{{ site.left }}` by
  `{{ site.right }}`{% endif %}
help: cast both operands to one float type, and cast the result afterwards
prevents:
  - Both operands must be same dtype
  - out_dtype=bfloat16 is unsupported
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        tile = tl.load(x_ptr + lanes[:, None] * 64 + lanes[None, :])
        tl.store(x_ptr + lanes[:, None] * 64 + lanes[None, :], tl.dot(tile.to(tl.float16), tile.to(tl.float32)))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        tile = tl.load(x_ptr + lanes[:, None] * 64 + lanes[None, :])
        tl.store(x_ptr + lanes[:, None] * 64 + lanes[None, :], tl.dot(tile.to(tl.int32), tile.to(tl.int32)))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        tile = tl.load(x_ptr + lanes[:, None] * 64 + lanes[None, :])
        half = tile.to(tl.bfloat16)
        tl.store(x_ptr + lanes[:, None] * 64 + lanes[None, :], tl.dot(half, half, out_dtype=tl.bfloat16))
good:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(a_ptr, b_ptr, c_ptr):
        rows, columns, inner = tl.arange(0, 16), tl.arange(0, 16), tl.arange(0, 16)
        a = tl.load(a_ptr + rows[:, None] * 16 + inner[None, :])
        b = tl.load(b_ptr + inner[:, None] * 16 + columns[None, :])
        tl.store(c_ptr + rows[:, None] * 16 + columns[None, :], tl.dot(a, b))

    a = torch.empty(16, 16, dtype=torch.float16)
    b = torch.empty(16, 16, dtype=torch.float16)
    kernel[(1,)](a, b, torch.empty(16, 16))
