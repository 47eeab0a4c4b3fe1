targets: [cuda, hip]
on: launch
severity: error
summary: a kernel with `extern __shared__` needs its size as the third launch argument
where: site.needs_shared and site.shared == 0
message: "`{{ site.kernel }}` uses `extern __shared__`, and this launch gives it no bytes"
help: "pass the size in bytes: `<<<grid, block, count * sizeof(float)>>>`"
proof: guidance
bad:
  - |
    __global__ void kernel(float* x) {
        extern __shared__ float tile[];
        tile[threadIdx.x] = x[threadIdx.x];
    }
    void run(float* x) {
        kernel<<<1, 256>>>(x);
    }
good:
  - |
    __global__ void kernel(float* x) {
        extern __shared__ float tile[];
        tile[threadIdx.x] = x[threadIdx.x];
    }
    void run(float* x) {
        kernel<<<1, 256, 256 * sizeof(float)>>>(x);
    }
