targets: [cuda]
on: runtime-array
severity: error
summary: an array in device code needs a compile-time size
message: "`{{ site.name }}` is sized by `{{ site.size }}`, which is a run-time value"
help: use a constexpr or a template parameter, or `extern __shared__` with the size in the launch
prevents:
  - expression must have a constant value
proof: compile
bad:
  - |
    __global__ void kernel(float* x, int n) {
        float row[n];
        row[0] = x[0];
    }
  - |
    __global__ void kernel(float* x) {
        __shared__ float part[blockDim.x / warpSize];
        part[0] = x[0];
    }
good:
  - |
    template <int N>
    __global__ void kernel(float* x) {
        constexpr int padded = N + 1;
        float row[padded];
        row[0] = x[0];
    }
  - |
    __global__ void kernel(float* x) {
        #ifdef UNROLLED
        constexpr int count = 4;
        float row[count];
        #endif
    }
