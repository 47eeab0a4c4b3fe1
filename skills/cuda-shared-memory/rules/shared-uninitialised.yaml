targets: [cuda, hip, glsl]
on: shared-race
severity: warning
summary: "shared memory starts with garbage: store to it before reading or accumulating"
where: site.problem == "uninitialized"
message: "`{{ site.name }}` is used before anything is stored in it"
help: clear it, and put a barrier before its first use
proof: guidance
bad:
  - |
    __global__ void kernel(float* x, int n) {
        __shared__ float tile[256];
        int t = threadIdx.x;
        tile[t] += x[t];
    }
  - |
    __global__ void kernel(float* x, int n) {
        __shared__ float total;
        int t = threadIdx.x;
        atomicAdd(&total, x[t]);
    }
good:
  - |
    __global__ void kernel(float* x, int n) {
        __shared__ float total;
        int t = threadIdx.x;
        if (t == 0) total = 0.0f;
        __syncthreads();
        atomicAdd(&total, x[t]);
    }
