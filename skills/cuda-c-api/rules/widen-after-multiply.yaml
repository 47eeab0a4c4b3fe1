targets: [cuda, hip]
on: declaration
severity: advice
summary: widen an index before the multiplication, not after it
where: >-
  site.index_product and site.type in ["long", "unsigned long", "long long", "unsigned long long"] and not
  (site.has("largest") and site.largest < 2147483648)
message: "`{{ site.name }}` has 64 bits, but its product is computed in 32 and wraps at 2^32"
help: "cast the first factor: `(int64_t)blockIdx.x * blockDim.x`"
proof: judgement
bad:
  - |
    __global__ void kernel(float* x, size_t n) {
        size_t i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) x[i] = 0.0f;
    }
good:
  - |
    __global__ void kernel(float* x) {
        size_t row = blockIdx.y * 128;
        x[row + threadIdx.x] = 0.0f;
    }
  - |
    __global__ void kernel(float* x, size_t n) {
        size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) x[i] = 0.0f;
    }
  - |
    __global__ void kernel(float* x, int channels) {
        int channel = blockIdx.x % channels;
        size_t first = channel * 9;
        x[first] = 0.0f;
    }
