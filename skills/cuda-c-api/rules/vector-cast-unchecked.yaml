targets: [cuda]
on: vector-access
severity: advice
summary: test alignment and handle the tail before casting to `float4*`
where: not site.checked and not (site.has("offset") and site.offset != 0)
message: nothing checks that this pointer and its length suit `{{ site.name }}`
help: test the address modulo 16, and handle the last `n % 4` elements one at a time
proof: judgement
bad:
  - |
    __global__ void kernel(const float* x, float4* out) {
        out[threadIdx.x] = *reinterpret_cast<const float4*>(x + 4 * threadIdx.x);
    }
good:
  - |
    __global__ void kernel(const float* x, float4* out, int n) {
        if ((size_t)x % 16 == 0 && n % 4 == 0) *out = *reinterpret_cast<const float4*>(x);
    }
