targets: [cuda, hip, glsl]
on: shared-update
severity: warning
summary: many threads cannot `+=` one cell without an atomic
where: site.uses | select("in", [".lock", ".acquire"]) | list == []
message: many threads update `{{ site.name }}` at once, so updates are lost
help: use `atomicAdd`, or reduce first and let one thread store
proof: guidance
bad:
  - |
    __global__ void kernel(const float* x, float* total) {
        *total += x[threadIdx.x];
    }
  - |
    __global__ void kernel(const float* x, float* total, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) total[0] = total[0] + x[i];
    }
good:
  - |
    __global__ void kernel(const float* x, float* total) {
        if (threadIdx.x == 0) total[blockIdx.x] += x[0];
        total[threadIdx.x] += x[threadIdx.x];
    }
