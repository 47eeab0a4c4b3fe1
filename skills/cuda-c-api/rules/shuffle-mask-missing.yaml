targets: [cuda, hip]
on: call
severity: error
summary: the first argument of a shuffle is the lane mask
where: >-
  site.name in ["__shfl_sync", "__shfl_up_sync", "__shfl_down_sync", "__shfl_xor_sync"] and not site.defined and
  (site.count < 3 or site.types[0] in ["float", "double", "__half"])
message: "`{{ site.name }}` is given `{{ site.arguments[0] }}` where the lane mask belongs"
help: "put the mask first: `__shfl_down_sync(0xffffffff, value, offset)`"
prevents:
  - no instance of overloaded function "__shfl_down_sync" matches the argument list
proof: guidance
bad:
  - |
    __global__ void kernel(float* x) {
        x[0] += __shfl_down_sync(x[0], 16);
    }
  - |
    __global__ void kernel(float* x) {
        x[0] += __shfl_down_sync(x[0], 16, 32);
    }
good:
  - |
    __global__ void kernel(float* x) {
        x[0] += __shfl_down_sync(__activemask(), x[0], 16);
    }
