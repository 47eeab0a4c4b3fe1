targets: [triton]
on: dot
severity:
  # AMD's back end falls back on plain multiplication for small tiles.
  - when: site.amd
    level: off
  - when: site.has("k") and site.k < 16 or site.has("m") and site.m < 16 or site.n < 16
    versions: [triton@3.2]
    level: error
  - when: site.k < 16
    versions: [triton@3.6]
    level: error
  - when: 'site.k < {"int8": 32, "fp16": 16, "bf16": 16, "fp32": 8}[site.dtype]'
    versions: [triton>=3.6]
    level: error
  - when: site.k < 4
    level: error
  - when: site.k < 16 and not site.has("dtype")
    level: warning
summary: on an NVIDIA GPU, every side of a `tl.dot` is at least 16, and K is at least 32 for int8
where: not site.problem
message: "`{{ site.left }}` by `{{ site.right }}` is too small for `tl.dot`"
help: pad the tiles to 16 (K to 32 for int8) with masked zeros, or multiply and use `tl.sum`
prevents:
  - Input shapes should have M >= 1, N >= 1 and K >= 16
proof: compile
bad:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(a_ptr, b_ptr, c_ptr):
        rows, columns, inner = tl.arange(0, 16), tl.arange(0, 16), tl.arange(0, 8)
        a = tl.load(a_ptr + rows[:, None] * 8 + inner[None, :])
        b = tl.load(b_ptr + inner[:, None] * 16 + columns[None, :])
        tl.store(c_ptr + rows[:, None] * 16 + columns[None, :], tl.dot(a, b))

    a = torch.empty(16, 8, dtype=torch.float16)
    b = torch.empty(8, 16, dtype=torch.float16)
    kernel[(1,)](a, b, torch.empty(16, 16))
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(a_ptr, b_ptr, c_ptr):
        rows, columns, inner = tl.arange(0, 16), tl.arange(0, 16), tl.arange(0, 8)
        a = tl.load(a_ptr + rows[:, None] * 8 + inner[None, :])
        b = tl.load(b_ptr + inner[:, None] * 16 + columns[None, :])
        tl.store(c_ptr + rows[:, None] * 16 + columns[None, :], tl.dot(a, b))

    a = torch.empty(16, 8, dtype=torch.float32)
    b = torch.empty(8, 16, dtype=torch.float32)
    kernel[(1,)](a, b, torch.empty(16, 16))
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

    a = torch.empty(16, 16, dtype=torch.int8)
    b = torch.empty(16, 16, dtype=torch.int8)
    kernel[(1,)](a, b, torch.empty(16, 16))
  - target: triton@3.2
    code: |
      import torch
      import triton
      import triton.language as tl

      @triton.jit
      def kernel(a_ptr, b_ptr, c_ptr):
          rows, columns, inner = tl.arange(0, 8), tl.arange(0, 16), tl.arange(0, 16)
          a = tl.load(a_ptr + rows[:, None] * 16 + inner[None, :])
          b = tl.load(b_ptr + inner[:, None] * 16 + columns[None, :])
          tl.store(c_ptr + rows[:, None] * 16 + columns[None, :], tl.dot(a, b))

      a = torch.empty(8, 16, dtype=torch.float16)
      b = torch.empty(16, 16, dtype=torch.float16)
      kernel[(1,)](a, b, torch.empty(8, 16))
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
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(a_ptr, b_ptr, c_ptr):
        rows, columns, inner = tl.arange(0, 16), tl.arange(0, 16), tl.arange(0, 32)
        a = tl.load(a_ptr + rows[:, None] * 32 + inner[None, :])
        b = tl.load(b_ptr + inner[:, None] * 16 + columns[None, :])
        tl.store(c_ptr + rows[:, None] * 16 + columns[None, :], tl.dot(a, b))

    a = torch.empty(16, 32, dtype=torch.int8)
    b = torch.empty(32, 16, dtype=torch.int8)
    kernel[(1,)](a, b, torch.empty(16, 16))
  - target: triton@3.6
    code: |
      import torch
      import triton
      import triton.language as tl

      @triton.jit
      def kernel(a_ptr, b_ptr, c_ptr):
          rows, columns, inner = tl.arange(0, 8), tl.arange(0, 16), tl.arange(0, 16)
          a = tl.load(a_ptr + rows[:, None] * 16 + inner[None, :])
          b = tl.load(b_ptr + inner[:, None] * 16 + columns[None, :])
          tl.store(c_ptr + rows[:, None] * 16 + columns[None, :], tl.dot(a, b))

      a = torch.empty(8, 16, dtype=torch.float16)
      b = torch.empty(16, 16, dtype=torch.float16)
      kernel[(1,)](a, b, torch.empty(8, 16))
  - target: triton@3.8
    code: |
      import torch
      import triton
      import triton.language as tl

      @triton.jit
      def kernel(a_ptr, b_ptr, c_ptr):
          rows, columns, inner = tl.arange(0, 16), tl.arange(0, 16), tl.arange(0, 8)
          a = tl.load(a_ptr + rows[:, None] * 8 + inner[None, :])
          b = tl.load(b_ptr + inner[:, None] * 16 + columns[None, :])
          tl.store(c_ptr + rows[:, None] * 16 + columns[None, :], tl.dot(a, b))

      a = torch.empty(16, 8, dtype=torch.float32)
      b = torch.empty(8, 16, dtype=torch.float32)
      kernel[(1,)](a, b, torch.empty(16, 16))
  - target: triton@gfx942
    code: |
      import triton
      import triton.language as tl

      @triton.jit
      def kernel(x_ptr):
          a = tl.zeros((16, 2), tl.float32)
          b = tl.zeros((2, 16), tl.float32)
          tl.store(x_ptr, tl.sum(tl.dot(a, b)))
