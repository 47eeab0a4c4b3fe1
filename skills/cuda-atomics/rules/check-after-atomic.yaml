targets: [cuda, hip, glsl]
on: check-after-atomic
severity: warning
summary: do not test a cell after `atomicMin` or `atomicMax` to decide a second store
message: >-
  another thread can win between this test and the store to `{{ site.name }}`, which leaves the pair mismatched
help: pack the value and the index into one 64-bit word, and update that with one atomic
proof: judgement
bad:
  - |
    __global__ void kernel(const int* x, int* best, int* index) {
        int v = x[threadIdx.x];
        atomicMin(best, v);
        if (*best == v) *index = threadIdx.x;
    }
  - |
    __global__ void kernel(const int* x, int* best, int* index) {
        int v = x[threadIdx.x];
        int old = atomicMin(best, v);
        if (v < old) *index = threadIdx.x;
    }
good:
  - |
    __global__ void kernel(const unsigned* x, unsigned long long* best) {
        atomicMin(best, (unsigned long long)x[threadIdx.x] << 32 | threadIdx.x);
    }
  - |
    __global__ void kernel(const int* x, int* index) {
        __shared__ int best;
        int v = x[threadIdx.x];
        if (threadIdx.x == 0) best = v;
        __syncthreads();
        atomicMin(&best, v);
        __syncthreads();
        if (best == v) *index = threadIdx.x;
    }
