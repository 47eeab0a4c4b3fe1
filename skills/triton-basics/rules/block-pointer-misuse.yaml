targets: [triton, ascend]
on: block-pointer
severity:
  - when: site.problem == "plain-boundary-check"
    level: error
  - versions: [triton>=3.9]
    level: off
  - when: site.problem in ["wide-offset", "stored-type"]
    versions: [triton@3.8]
    level: off
  - when: site.problem != "unused-advance"
    level: error
  - versions: [ascend@3.6]
    level: error
  - level: warning
summary: a block pointer takes `boundary_check` and `tl.advance`, not masks and `+`
where: site.problem != "made"
message: >-
  {{ {"mask": "a block pointer takes no mask", "arithmetic": "a block pointer takes no arithmetic", "wide-offset": "the
  offsets of a block pointer must be int32", "stored-type": "a block pointer stores only its own element type",
  "plain-boundary-check": "`boundary_check` needs a block pointer", "unused-advance": "`tl.advance` returns a new
  pointer, which is dropped here"}[site.problem] }}
help: >-
  write `ptr = tl.advance(ptr, offsets)`, and `tl.store(ptr, x.to(ptr.dtype.element_ty), boundary_check=(0,))`; plain
  pointers take `mask=`
prevents:
  - "`mask` and `other` arguments cannot be specified for loading block pointers"
  - Block pointers only support 32 bit `offsets/block_shape`
proof: compile
bad:
  - target: triton@3.6
    code: |
      import triton
      import triton.language as tl

      @triton.jit
      def kernel(x_ptr, n):
          lanes = tl.arange(0, 64)
          block = tl.make_block_ptr(x_ptr, (n,), (1,), (0,), (64,), (0,))
          tl.store(block, tl.load(block, mask=lanes < n))
  - target: triton@3.6
    code: |
      import triton
      import triton.language as tl

      @triton.jit
      def kernel(x_ptr, n):
          block = tl.make_block_ptr(x_ptr, (n,), (1,), (0,), (64,), (0,))
          tl.store(block, tl.load(block + 64))
  - target: triton@3.6
    code: |
      import triton
      import triton.language as tl

      @triton.jit
      def kernel(x_ptr, n):
          block = tl.make_block_ptr(x_ptr, (n,), (1,), (tl.program_id(0).to(tl.int64),), (64,), (0,))
          tl.store(block, tl.load(block))
  - target: triton@3.6
    code: |
      import triton
      import triton.language as tl

      @triton.jit
      def kernel(x_ptr, n):
          block = tl.make_block_ptr(x_ptr, (n,), (1,), (0,), (64,), (0,))
          tl.advance(block, (64,))
          tl.store(block, tl.load(block) * 2)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        tl.store(x_ptr + lanes, tl.load(x_ptr + lanes, boundary_check=(0,)))
good:
  - target: triton@3.6
    code: |
      import triton
      import triton.language as tl

      @triton.jit
      def kernel(x_ptr, n):
          block = tl.make_block_ptr(x_ptr, (n,), (1,), (0,), (64,), (0,))
          tl.store(block, tl.load(block, boundary_check=(0,)) * 2, boundary_check=(0,))
  - target: ascend
    code: |
      import triton
      import triton.language as tl

      @triton.jit
      def kernel(x_ptr, n):
          block = tl.make_block_ptr(x_ptr, (n,), (1,), (0,), (64,), (0,))
          tl.store(block, tl.load(block, boundary_check=(0,)) * 2, boundary_check=(0,))
