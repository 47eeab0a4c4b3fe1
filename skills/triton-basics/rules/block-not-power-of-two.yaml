targets: [triton]
on: block
severity: error
summary: on a GPU, every block dimension is a power of two
where: not site.power_of_two and (not site.has("elements") or site.elements > 0 and site.elements <= 1048576)
message: "`tl.{{ site.callee }}` makes a block of shape {{ site.shape }}, and each size must be a power of two"
help: round up with `triton.next_power_of_2` on the host, and mask the rest
prevents:
  - arange's range must be a power of 2
  - Shape element 0 must be a power of 2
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

    kernel[(1,)](torch.empty(384), BLOCK=384)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, BLOCK: tl.constexpr = 100):
        lanes = tl.arange(0, BLOCK)
        tl.store(x_ptr + lanes, tl.load(x_ptr + lanes) + 1)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        tl.store(x_ptr, tl.sum(tl.zeros((48,), tl.float32)))
  - target: triton@3.9
    code: |
      import torch
      from triton.experimental import gluon
      from triton.experimental.gluon import language as gl

      @gluon.jit
      def kernel(x_ptr):
          layout: gl.constexpr = gl.BlockedLayout([1], [32], [4], [0])
          lanes = gl.arange(0, 100, layout=layout)
          gl.store(x_ptr + lanes, gl.load(x_ptr + lanes))

      kernel[(1,)](torch.empty(128))
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        tl.store(x_ptr + tl.arange(3, 19), 1.0)
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, BLOCK: tl.constexpr):
        lanes = tl.arange(0, BLOCK)
        tl.store(x_ptr + lanes, tl.load(x_ptr + lanes) + 1)

    kernel[(1,)](torch.empty(512), BLOCK=triton.next_power_of_2(384))
  - |
    import triton
    import triton.language as tl

    @triton.autotune(
        [triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 48})],
        key=[],
        prune_configs_by={"early_config_prune": lambda configs, *_, **__: configs[:1]},
    )
    @triton.jit
    def kernel(x_ptr, BLOCK: tl.constexpr):
        lanes = tl.arange(0, BLOCK)
        tl.store(x_ptr + lanes, tl.load(x_ptr + lanes) + 1)
