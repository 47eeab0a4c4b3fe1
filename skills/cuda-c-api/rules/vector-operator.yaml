targets: [cuda]
on: operand-type
severity: error
summary: "`float4` and the other vector types have no operators and no `[]`"
where: >-
  not site.opaque and [site.left, site.right] | select("in", ["float2", "float4", "int2", "int4", "uint4",
  "double2"]) | list
message: CUDA's vector types have no `{{ site.operator }}`
help: work on `.x`, `.y`, `.z` and `.w`
prevents:
  - no operator "+" matches these operands
proof: compile
bad:
  - |
    __global__ void kernel(float4* x) {
        x[0] = x[1] + x[2];
    }
  - |
    __global__ void kernel(const float4* x, float* out) {
        float4 v = x[0];
        *out = v[0];
    }
good:
  - |
    __global__ void kernel(float4* x) {
        x[0].x = x[1].x + (x + 2)->x;
    }
  - |
    __device__ float4 operator+(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }
    __global__ void kernel(float4* x) {
        x[0] = x[1] + x[2];
    }
