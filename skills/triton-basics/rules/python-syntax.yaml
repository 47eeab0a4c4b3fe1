targets: [triton, ascend, cuda, cpu]
on: syntax-error
severity: error
summary: the file is valid Python
message: "this is not valid Python: {{ site.message }}"
help: mend the syntax; nothing else in the file is checked until it parses
prevents:
  - "SyntaxError: '(' was never closed"
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        tl.store(x_ptr, 1.0
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        tl.store(x_ptr, 1.0)
