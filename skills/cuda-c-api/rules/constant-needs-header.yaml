targets: [cuda]
on: name
severity:
  - when: site.name is startingwith "CUDART_" and "math_constants.h" not in site.includes
    level: error
  - when: site.name is startingwith "CUDART_" or site.torch
    level: off
  - when: '"cfloat" in site.includes or "float.h" in site.includes'
    level: off
  - when: >-
      site.includes | select("startingwith", "cu") | reject("in", ["cuda.h", "cuda_runtime.h", "cuda_runtime_api.h",
      "cuda_fp16.h"]) | list or "cooperative_groups" in site.includes | join or "thrust/" in site.includes | join
    level: off
  - level: error
summary: "`FLT_MAX` needs `<cfloat>`, and `CUDART_INF_F` needs `<math_constants.h>`"
where: >-
  site.first and not site.opaque and site.name in ["FLT_MAX", "FLT_MIN", "FLT_EPSILON", "DBL_MAX", "DBL_MIN",
  "DBL_EPSILON", "CUDART_INF_F", "CUDART_INF", "CUDART_NAN_F", "CUDART_NAN", "CUDART_PI_F", "CUDART_PI"]
message: >-
  `{{ site.name }}` is not defined without `<{{ "math_constants.h" if site.name is startingwith "CUDART_" else
  "cfloat" }}>`
help: include the header, or use `INFINITY`, which needs none
fix:
  include: '{{ "math_constants.h" if site.name is startingwith "CUDART_" else "cfloat" }}'
prevents:
  - identifier "FLT_MAX" is undefined
proof: compile
bad:
  - |
    __global__ void kernel(float* x) {
        x[0] = -FLT_MAX;
    }
  - |
    #include <cfloat>
    __global__ void kernel(float* x) {
        x[0] = CUDART_INF_F;
    }
good:
  - |
    #include <cfloat>
    __global__ void kernel(float* x) {
        x[0] = -FLT_MAX;
    }
  - |
    __global__ void kernel(float* x) {
        x[0] = INFINITY + M_PI + INT_MAX;
    }
