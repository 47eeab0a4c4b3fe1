targets: [cuda]
on: device-use
severity:
  - when: site.origin == "host-function"
    level: error
  - when: site.name in ["std::vector", "std::string", "std::sort"] and (site.torch or site.has("flags") or site.build_script)
    level: off
  - when: site.unknown_header
    level: warning
  - level: error
summary: "device code can call only `__device__` functions: no `rand`, `std::vector` or `throw`"
# The last three are constexpr in C++20, and a flag that torch passes lets device code call those.
where: >-
  site.origin == "host-function" or site.name in ["throw", "rand", "srand", "fprintf", "exit", "cudaDeviceSynchronize",
  "std::rand", "std::cout", "std::cerr", "std::mt19937", "std::map", "std::vector", "std::string", "std::sort"]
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
