targets: [cuda]
on: shared-array
severity: warning
summary: stay within the project's `shared_memory_budget`, if it sets one
where: >-
  site.total_bytes > settings.shared_memory_budget and site.total_bytes - site.bytes <=
  settings.shared_memory_budget and site.total_bytes <= limits.static_shared
message: >-
  with `{{ site.name }}`, shared memory comes to {{ site.total_bytes }} bytes; the project's budget is {{
  settings.shared_memory_budget }}
help: use smaller tiles or a narrower type
proof: judgement
bad:
  - settings: {shared_memory_budget: 16384}
    code: |
      __global__ void kernel(float* x, int n) {
          __shared__ float tile[8192];
          int t = threadIdx.x;
          tile[t] = x[t];
          __syncthreads();
          x[t] = tile[n];
      }
good:
  - settings: {shared_memory_budget: 16384}
    code: |
      __global__ void kernel(float* x, int n) {
          __shared__ float tile[4096];
          int t = threadIdx.x;
          tile[t] = x[t];
          __syncthreads();
          x[t] = tile[n];
      }
  - |
    __global__ void kernel(float* x, int n) {
        __shared__ float tile[8192];
        int t = threadIdx.x;
        tile[t] = x[t];
        __syncthreads();
        x[t] = tile[n];
    }
