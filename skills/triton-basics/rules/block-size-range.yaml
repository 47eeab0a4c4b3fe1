targets: [triton, ascend]
on: block
severity: error
summary: a block holds from 1 to 1,048,576 elements
where: site.elements < 1 or site.elements > 1048576
message: "`tl.{{ site.callee }}` makes a block of {{ site.elements }} elements, and 1 to 1048576 are allowed"
help: use a smaller block in a loop; the end of `tl.arange` lies above its start
prevents:
  - exceeds triton maximum tensor numel (1048576)
  - arange's end argument must be greater than the start argument
proof: compile
bad:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, BLOCK: tl.constexpr):
        lanes = tl.arange(0, BLOCK)
        tl.store(x_ptr + lanes, tl.load(x_ptr + lanes) + 1)

    kernel[(1,)](torch.empty(2097152), BLOCK=2097152)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        tl.store(x_ptr + tl.arange(64, 0), 1.0)
good:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, BLOCK: tl.constexpr):
        lanes = tl.arange(0, BLOCK)
        tl.store(x_ptr + lanes, tl.load(x_ptr + lanes) + 1)

    kernel[(1,)](torch.empty(1024), BLOCK=1024)
