targets: [triton, ascend]
on: axis
severity: error
summary: "`tl.program_id` has the axes 0, 1 and 2"
where: site.callee in ["program_id", "num_programs"]
message: the grid has no axis {{ site.axis }}
help: fold further dimensions into one axis, and split it with `//` and `%`
prevents:
  - program_id axis must be 0, 1, or 2 but got 3
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        tl.store(x_ptr + tl.program_id(3), 1.0)
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        tl.store(x_ptr + tl.program_id(2), 1.0)
