targets: [cuda]
on: vector-access
severity: error
summary: a `float4` access needs an address that is a multiple of 16 bytes
where: site.offset != 0
message: >-
  `{{ site.name }}` needs {{ site.alignment }}-byte alignment, and this address is {{ site.offset }} bytes past it
help: keep the offset a multiple of the vector width, and handle the rest with scalar accesses
prevents:
  - misaligned address
proof: guidance
bad:
  - |
    __global__ void kernel(const float* x, float4* out) {
        out[threadIdx.x] = *reinterpret_cast<const float4*>(x + 4 * threadIdx.x + 1);
    }
good:
  - |
    __global__ void kernel(const float* x, float4* out) {
        out[threadIdx.x] = *reinterpret_cast<const float4*>(x + 4 * threadIdx.x + 4);
    }
