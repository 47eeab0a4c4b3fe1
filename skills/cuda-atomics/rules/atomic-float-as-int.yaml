targets: [cuda, hip]
on: atomic
severity:
  - when: site.loaded
    level: warning
  # What a helper is given is most often a magnitude.
  - level: advice
summary: "`atomicMax` on the bits of a float orders negative values backwards"
where: site.operation in ["Min", "Max"] and site.cast_from in ["float", "double"] and not site.sign_known
message: "`{{ site.name }}` compares these floats as integers, which reverses the order of negative values"
help: for a negative value use the opposite atomic on the unsigned bits, or loop on `atomicCAS`
proof: guidance
bad:
  - |
    __global__ void kernel(float* best, const float* x) {
        atomicMax((int*)best, __float_as_int(x[threadIdx.x]));
    }
good:
  - |
    __global__ void kernel(float* best, const float* x) {
        atomicMax((int*)best, __float_as_int(fabsf(x[threadIdx.x])));
    }
  - |
    __global__ void kernel(float* best, const float* x) {
        float v = x[threadIdx.x];
        if (v >= 0.0f) atomicMax((int*)best, __float_as_int(v));
        else atomicMin((unsigned*)best, __float_as_uint(v));
    }
