targets: [ascend]
on: dot
severity:
  - when: site.m * site.n * 4 > limits.cube_result and not site.tuned
    level: error
  - level: warning
summary: a `tl.dot` result must fit 128 KiB, and its operands 512 KiB
where: not site.problem and (site.m * site.n * 4 > limits.cube_result or site.operand_bytes > limits.cube_inputs)
message: >-
  {% if site.m * site.n * 4 > limits.cube_result %}the result needs {{ site.m }} x {{ site.n }} x 4 = {{ site.m * site.n
  * 4 }} bytes, and its buffer holds {{ limits.cube_result }}{% else %}the operands `{{ site.left }}` and `{{ site.right
  }}` need {{ site.operand_bytes }} bytes, and their buffer holds {{ limits.cube_inputs }}{% endif %}
help: use smaller tiles; 128 x 256 x 256 fits in fp16
prevents:
  - cc overflow
  - cbuf overflow
proof: compile
bad:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(a_ptr, b_ptr, c_ptr):
        rows, columns, inner = tl.arange(0, 256), tl.arange(0, 256), tl.arange(0, 64)
        a = tl.load(a_ptr + rows[:, None] * 64 + inner[None, :])
        b = tl.load(b_ptr + inner[:, None] * 256 + columns[None, :])
        tl.store(c_ptr + rows[:, None] * 256 + columns[None, :], tl.dot(a, b))

    a = torch.empty(256, 64, dtype=torch.float16)
    b = torch.empty(64, 256, dtype=torch.float16)
    kernel[(1,)](a, b, torch.empty(256, 256))
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(a_ptr, b_ptr, c_ptr):
        rows, columns, inner = tl.arange(0, 128), tl.arange(0, 256), tl.arange(0, 1024)
        a = tl.load(a_ptr + rows[:, None] * 1024 + inner[None, :])
        b = tl.load(b_ptr + inner[:, None] * 256 + columns[None, :])
        tl.store(c_ptr + rows[:, None] * 256 + columns[None, :], tl.dot(a, b))

    a = torch.empty(128, 1024, dtype=torch.float16)
    b = torch.empty(1024, 256, dtype=torch.float16)
    kernel[(1,)](a, b, torch.empty(128, 256))
good:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(a_ptr, b_ptr, c_ptr):
        rows, columns, inner = tl.arange(0, 128), tl.arange(0, 256), tl.arange(0, 256)
        a = tl.load(a_ptr + rows[:, None] * 256 + inner[None, :])
        b = tl.load(b_ptr + inner[:, None] * 256 + columns[None, :])
        tl.store(c_ptr + rows[:, None] * 256 + columns[None, :], tl.dot(a, b))

    a = torch.empty(128, 256, dtype=torch.float16)
    b = torch.empty(256, 256, dtype=torch.float16)
    kernel[(1,)](a, b, torch.empty(128, 256))
