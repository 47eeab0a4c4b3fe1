targets: [cuda]
on: call
severity: advice
summary: an operator should not call `cudaDeviceSynchronize` or `cudaMalloc`
where: >-
  site.torch and site.name in ["cudaDeviceSynchronize", "cudaMalloc"] and not site.device and site.function !=
  "main" and "test" not in site.function | lower
message: "`{{ site.name }}` stalls the whole device on every call"
help: rely on stream order, and allocate with `torch::empty`
proof: judgement
bad:
  - |
    #include <torch/types.h>
    void run() {
        cudaDeviceSynchronize();
    }
good:
  - |
    #include <torch/types.h>
    int main() { return cudaDeviceSynchronize(); }
