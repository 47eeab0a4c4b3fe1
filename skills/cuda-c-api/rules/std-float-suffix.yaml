targets: [cuda, hip, cpu]
on: call
severity:
  - when: settings.gcc_version <= 12
    level: error
  - when: settings.gcc_version >= 14
    level: off
  - level: warning
summary: "write `expf` or `std::exp`: `std::expf` and `std::powf` are missing from GCC 12"
where: >-
  site.name is startingwith "std::" and site.name[5:] in ["powf", "expf", "sqrtf", "fabsf", "logf", "log10f",
  "floorf", "ceilf", "fmodf", "sinf", "cosf", "tanf", "asinf", "acosf", "atanf", "atan2f", "sinhf", "coshf",
  "tanhf", "ldexpf", "frexpf", "modff"]
message: "`{{ site.name }}` does not exist when the host compiler is GCC 12"
help: drop the `std::`
# Without `std::`, the name may mean a function of the project's, even the one that makes this call.
fix: '{{ site.name[5:] if site.text == site.name and not site.shadowed and not site.opaque else "" }}'
prevents:
  - namespace "std" has no member "powf"
  - "'expf' is not a member of 'std'"
proof: compile
bad:
  - |
    #include <cmath>
    __global__ void kernel(float* x) {
        x[0] = std::powf(x[1], 2.0f);
    }
  - target: cpu
    code: |
      #include <cmath>
      float run(float x) {
          return std::expf(x);
      }
good:
  - |
    #include <cmath>
    __global__ void kernel(float* x) {
        x[0] = powf(x[1], 2.0f) + std::pow(x[1], 2.0f) + std::fmaxf(x[1], 0.0f);
    }
