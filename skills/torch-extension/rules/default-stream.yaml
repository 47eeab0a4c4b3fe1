targets: [cuda]
on: launch
severity: advice
summary: launch on torch's current stream
where: site.torch and not site.stream
message: "`{{ site.kernel }}` runs on the default stream, whichever stream torch is using"
help: >-
  pass `c10::cuda::getCurrentCUDAStream()` as the fourth launch argument, and include `<c10/cuda/CUDAStream.h>`
proof: guidance
bad:
  - |
    #include <torch/types.h>
    __global__ void fill(float* x, int n) {}
    void run(float* x) {
        fill<<<1, 32>>>(x, 1);
    }
good:
  - |
    __global__ void fill(float* x, int n) {}
    void run(float* x) {
        fill<<<1, 32>>>(x, 1);
    }
  - |
    #include <c10/cuda/CUDAStream.h>
    __global__ void fill(float* x, int n) {}
    void run(float* x) {
        fill<<<1, 32, 0, c10::cuda::getCurrentCUDAStream()>>>(x, 1);
    }
