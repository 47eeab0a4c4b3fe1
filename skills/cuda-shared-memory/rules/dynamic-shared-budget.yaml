targets: [cuda, hip]
on: launch
severity: warning
summary: a launch's dynamic shared memory also counts against `shared_memory_budget`
where: site.shared > settings.shared_memory_budget
message: >-
  this launch asks for {{ site.shared }} bytes of shared memory; the project's budget is {{
  settings.shared_memory_budget }}
help: use smaller tiles or a narrower type
proof: judgement
bad:
  - settings: {shared_memory_budget: 16384}
    code: |
      __global__ void kernel(float* x) {
          extern __shared__ float tile[];
          tile[threadIdx.x] = x[threadIdx.x];
      }
      void run(float* x) {
          kernel<<<1, 256, 8192 * sizeof(float)>>>(x);
      }
good:
  - settings: {shared_memory_budget: 16384}
    code: |
      __global__ void kernel(float* x) {
          extern __shared__ float tile[];
          tile[threadIdx.x] = x[threadIdx.x];
      }
      void run(float* x) {
          kernel<<<1, 256, 256 * sizeof(float)>>>(x);
      }
