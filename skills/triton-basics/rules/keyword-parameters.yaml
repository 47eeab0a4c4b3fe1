targets: [triton, ascend]
on: unsupported-syntax
severity: error
summary: no `**meta` parameter
where: site.construct == "keyword-parameters"
message: a kernel cannot take `{{ site.text }}`
help: "declare each value as a parameter, such as `BLOCK: tl.constexpr`"
prevents:
  - do not support **meta parameters
proof: compile
bad:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, **meta):
        tl.store(x_ptr + tl.arange(0, meta["BLOCK"]), 1.0)

    kernel[(1,)](torch.empty(64), BLOCK=64)
good:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, BLOCK: tl.constexpr):
        lanes = tl.arange(0, BLOCK)
        tl.store(x_ptr + lanes, tl.load(x_ptr + lanes) + 1)

    kernel[(1,)](torch.empty(64), BLOCK=64)
