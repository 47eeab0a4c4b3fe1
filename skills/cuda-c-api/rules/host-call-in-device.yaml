targets: [cuda]
on: wrong-side
severity: error
summary: "device code can call only `__device__` functions: no `rand`, `std::vector` or `throw`"
where: site.problem == "host-function"
message: "`{{ site.name }}` works only on the host, and this is device code"
help: mark your own functions `__device__`; leave library calls to the host code
prevents:
  - calling a __host__ function("twice(float)") from a __global__ function("kernel") is not allowed
proof: compile
bad:
  - |
    float twice(float x) { return 2.0f * x; }
    __global__ void kernel(float* x) {
        x[0] = twice(x[1]);
    }
  - |
    #include <cstdlib>
    __global__ void kernel(float* x) {
        x[0] = rand();
    }
  - |
    #include <vector>
    __global__ void kernel(int n) {
        std::vector<float> row(n);
    }
  - |
    __global__ void kernel(int n) {
        if (n < 0) throw n;
    }
good:
  - |
    #include <cmath>
    #include <cstdio>
    __device__ float twice(float x) { return 2.0f * x; }
    __global__ void kernel(float* x) {
        printf("%f", twice(std::exp(x[1])));
    }
  - |
    #define HOST_DEVICE __host__ __device__
    HOST_DEVICE float twice(float x) { return 2.0f * x; }
    __global__ void kernel(float* x) {
        x[0] = twice(x[1]);
    }
