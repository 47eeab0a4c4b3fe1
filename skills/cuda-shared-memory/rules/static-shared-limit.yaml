targets: [cuda]
on: shared-array
severity: error
summary: a kernel has at most 48 KiB of static shared memory
where: >-
  site.total_bytes > limits.static_shared and site.total_bytes - site.bytes <= limits.static_shared and variant not
  in ["sm_90a", "sm_100a"]
message: >-
  with `{{ site.name }}`, static shared memory comes to {{ site.total_bytes }} bytes; the limit is {{
  limits.static_shared }}
help: use smaller tiles, or `extern __shared__` with `cudaFuncAttributeMaxDynamicSharedMemorySize`
prevents:
  - Entry function '_Z6kernelPfi' uses too much shared data (0x10000 bytes, 0xc000 max)
proof: compile
bad:
  - |
    __global__ void kernel(float* x, int n) {
        __shared__ float tile[128 * 128];
        int t = threadIdx.x;
        tile[t] = x[t];
        __syncthreads();
        x[t] = tile[n];
    }
good:
  - |
    __global__ void kernel(float* x, int n) {
        __shared__ float tile[12288];
        int t = threadIdx.x;
        tile[t] = x[t];
        __syncthreads();
        x[t] = tile[n];
    }
