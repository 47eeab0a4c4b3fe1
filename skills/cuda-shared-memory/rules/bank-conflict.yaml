targets: [cuda]
on: shared-array
severity: advice
summary: "pad a shared tile that is read by column: `[32][33]`, not `[32][32]`"
where: site.element_bytes in [2, 4, 8] and site.lane_bytes % 128 == 0
message: >-
  neighbouring threads use `{{ site.name }}` {{ site.lane_bytes }} bytes apart, so a whole warp hits one bank
help: pad each row by one element, or swizzle the column
proof: guidance
bad:
  - |
    __global__ void kernel(float* x, int n) {
        __shared__ float tile[32][32];
        int t = threadIdx.x;
        tile[threadIdx.y][t] = x[t];
        __syncthreads();
        x[t] = tile[t][threadIdx.y];
    }
  - |
    __global__ void kernel(float* x, int n) {
        __shared__ float tile[1024];
        int t = threadIdx.x;
        tile[32 * t] = x[t];
    }
good:
  - |
    __global__ void kernel(float* x, int n) {
        __shared__ float tile[32][33];
        int t = threadIdx.x;
        tile[threadIdx.y][t] = x[t];
        __syncthreads();
        x[t] = tile[t][threadIdx.y];
    }
  - |
    __global__ void kernel(float* x, int n) {
        __shared__ float tile[32][32];
        int t = threadIdx.x;
        tile[t][threadIdx.y ^ t] = x[t];
    }
