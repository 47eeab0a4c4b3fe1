targets: [cuda]
on: call
severity:
  - when: not site.opaque or site.fragment
    level: error
  # Text that we have not read may define these, or include HIP, which has them.
  - level: advice
summary: warp intrinsics need `_sync` and a lane mask
where: >-
  site.name in ["__shfl", "__shfl_up", "__shfl_down", "__shfl_xor", "__ballot", "__any", "__all"] and not
  site.defined and not site.guarded
message: "`{{ site.name }}` does not exist on sm_70 and later"
help: "add `_sync` and the mask: `__shfl_down_sync(0xffffffff, value, offset)`"
prevents:
  - identifier "__shfl_down" is undefined
proof: compile
bad:
  - |
    __global__ void kernel(float* x) {
        x[0] += __shfl_down(x[0], 16);
    }
good:
  - |
    __global__ void kernel(float* x) {
        #ifdef __HIP_PLATFORM_AMD__
        x[0] += __shfl_down(x[0], 16);
        #else
        x[0] += __shfl_down_sync(0xffffffff, x[0], 16);
        #endif
    }
