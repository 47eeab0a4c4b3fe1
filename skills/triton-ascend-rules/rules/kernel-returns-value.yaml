targets: [ascend]
on: statement
severity: warning
versions: [ascend@3.2]
summary: a launched kernel returns no value on 3.2
where: site.kind == "return" and site.launched and site.has_value and not site.early and not site.in_loop
message: a launched kernel cannot return a value
help: store the result through a pointer
proof: compile
bad:
  - |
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
    def double(v):
        return v * 2

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, double(x))
