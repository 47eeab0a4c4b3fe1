targets: [triton]
on: unsupported-syntax
severity: error
versions: [triton@3.2]
summary: no `a and b and c` or `a or b or c` on 3.2
where: site.construct == "chained-boolean"
message: one `and` or `or` cannot join three operands
help: write `(a and b) and c`, or join parenthesised comparisons with `&` and `|`
prevents:
  - chained boolean operators (A or B or C) are not supported
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        i = tl.program_id(0)
        if i > 0 and i < n and i != 7:
            tl.store(x_ptr + i, 1.0)
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        i = tl.program_id(0)
        if (i > 0 and i < n) and i != 7:
            tl.store(x_ptr + i, 1.0)
  - target: triton@3.6
    code: |
      import triton
      import triton.language as tl

      @triton.jit
      def kernel(x_ptr, n):
          i = tl.program_id(0)
          if i > 0 and i < n and i != 7:
              tl.store(x_ptr + i, 1.0)
