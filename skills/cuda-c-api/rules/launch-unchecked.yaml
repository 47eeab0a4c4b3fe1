targets: [cuda]
on: launch
severity: advice
summary: query the error after each launch
where: not site.checked
message: a failed launch of `{{ site.kernel }}` would go unnoticed
help: >-
  check `cudaGetLastError()`; under torch, call `C10_CUDA_KERNEL_LAUNCH_CHECK()` and include
  `<c10/cuda/CUDAException.h>`
proof: guidance
bad:
  - |
    __global__ void fill(float* x, int n) {}
    void run(float* x) {
        fill<<<1, 32>>>(x, 1);
    }
good:
  - |
    __global__ void fill(float* x, int n) {}
    cudaError_t run(float* x) {
        fill<<<1, 32>>>(x, 1);
        return cudaGetLastError();
    }
