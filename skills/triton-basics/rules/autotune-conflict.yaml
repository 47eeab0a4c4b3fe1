targets: [triton, ascend]
on: launch-arguments
severity: error
summary: a tuned parameter is not passed at the launch
where: site.problem == "tuned"
message: "`{{ site.name }}` is chosen by the autotuner, and is passed here too"
help: 'leave it out, and read it in the grid: `lambda meta: (triton.cdiv(n, meta["BLOCK"]),)`'
prevents:
  - "Conflicting meta-parameters: BLOCK"
proof: launch
bad:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 128})], key=["n"])
    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    kernel[(1,)](torch.empty(64), 64, BLOCK=64)
good:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 128})], key=["n"])
    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    kernel[(1,)](torch.empty(64), 64)
