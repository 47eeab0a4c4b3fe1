targets: [ascend]
on: launch
severity: advice
summary: launch one program for each core, and loop over tiles
where: site.tiled and (not site.has("programs") or site.programs > 256 and site.programs <= 65535)
message: "`{{ site.kernel }}` starts a program for every tile, and Ascend has only a few dozen cores"
help: cap the grid at the number of cores, and loop with `range(tl.program_id(0), tiles, tl.num_programs(0))`
proof: guidance
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    def fill(x):
        kernel[(triton.cdiv(x.numel(), 1024),)](x, x.numel(), BLOCK=1024)
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        for start in range(tl.program_id(0) * BLOCK, n, tl.num_programs(0) * BLOCK):
            offsets = start + tl.arange(0, BLOCK)
            tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    def fill(x, cores):
        kernel[(min(triton.cdiv(x.numel(), 1024), cores),)](x, x.numel(), BLOCK=1024)
