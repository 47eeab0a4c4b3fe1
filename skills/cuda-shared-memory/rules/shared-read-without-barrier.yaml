targets: [cuda, glsl]
on: shared-race
severity: warning
summary: put a barrier between writing shared memory and reading another thread's slot
where: site.problem == "read" and not site.fenced
message: this reads a slot of `{{ site.name }}` that another thread writes, with no barrier between
help: put `__syncthreads()` (in GLSL, `barrier()`) between the write and the read
proof: guidance
bad:
  - |
    __global__ void kernel(float* x, int n) {
        __shared__ float tile[256];
        int t = threadIdx.x;
        tile[t] = x[t];
        x[t] = tile[255 - t];
    }
good:
  - |
    __global__ void kernel(float* x, int n) {
        __shared__ float tile[256];
        int t = threadIdx.x;
        tile[t] = x[t];
        __syncthreads();
        x[t] = tile[255 - t];
    }
  - |
    __global__ void kernel(float* x, int n) {
        __shared__ float tile[256];
        int t = threadIdx.x;
        tile[t] = x[t];
        x[t] = 2.0f * tile[t];
    }
