targets: [ascend]
on: multiple-returns
severity: warning
summary: a helper returns once, at its end, and a launched kernel returns no block
message: Ascend often fails to lower a value that is returned from several branches, or from a launched kernel
help: in a helper, assign in the branches and return once; in a kernel, store the result
prevents:
  - unsupported early return while structuring control flow
  - doesn't match function result type
proof: compile
bad:
  - target: ascend@3.2
    code: |
      import triton
      import triton.language as tl

      @triton.jit
      def scale(v, n):
          if n > 8:
              return v
          return v * 3

      @triton.jit
      def kernel(x_ptr, n):
          lanes = tl.arange(0, 64)
          x = tl.load(x_ptr + lanes)
          tl.store(x_ptr + lanes, scale(x, n))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def scale(v, n):
        if n > 8:
            return v * 2
        if n > 4:
            return v + 1
        return v * 3

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, scale(x, n))
  - target: ascend@3.2
    code: |
      import torch
      import triton
      import triton.language as tl

      @triton.jit
      def kernel(x_ptr):
          lanes = tl.arange(0, 64)
          x = tl.load(x_ptr + lanes)
          return x

      kernel[(1,)](torch.empty(64))
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def scale(v, n):
        if n > 8:
            v = v * 2
        else:
            v = v * 3
        return v

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, scale(x, n))
  - target: ascend@3.6
    code: |
      import triton
      import triton.language as tl

      @triton.jit
      def scale(v, n):
          if n > 8:
              return v
          return v * 3

      @triton.jit
      def kernel(x_ptr, n):
          lanes = tl.arange(0, 64)
          x = tl.load(x_ptr + lanes)
          tl.store(x_ptr + lanes, scale(x, n))
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        return tl.load(x_ptr)

    kernel[(1,)](torch.empty(64))
