targets: [cuda]
on: shared-race
severity: warning
summary: "the lanes of a warp do not run in lockstep: finish a reduction with shuffles"
where: site.problem == "warp"
message: the lanes of a warp exchange values through `{{ site.name }}` with no `__syncwarp()`
help: use `__shfl_down_sync`, or put `__syncwarp()` between each read and write
proof: guidance
bad:
  - |
    __global__ void kernel(float* x, int n) {
        __shared__ float tile[256];
        int t = threadIdx.x;
        tile[t] = x[t];
        __syncthreads();
        if (t < 32) {
            tile[t] += tile[t + 32];
            tile[t] += tile[t + 16];
        }
    }
good:
  - |
    __global__ void kernel(float* x, int n) {
        __shared__ float tile[256];
        int t = threadIdx.x;
        tile[t] = x[t];
        __syncthreads();
        if (t < 32) {
            float v = tile[t] + tile[t + 32];
            x[t] = v + __shfl_down_sync(0xffffffff, v, 16);
        }
    }
