targets: [cuda, hip, cpu]
on: call
severity:
  - when: site.name is startingwith "std::"
    level: error
  - when: site.opaque
    level: off
  - when: >-
      site.types | reject("in", ["bool", "char", "unsigned char", "short", "unsigned short", "int", "unsigned"]) |
      list == []
    level: off
  - when: >-
      site.types | sort in [["double", "float"], ["long", "unsigned long"], ["long long", "unsigned long long"]]
    level: off
  - when: site.types | select("in", ["__half", "__nv_bfloat16", "at::Half"]) | list
    level: off
  - versions: [cuda]
    level: error
summary: both arguments of `min` and `max` must have one type
where: >-
  site.name in ["std::min", "std::max", "min", "max"] and site.count == 2 and not site.template and not site.defined
  and "" not in site.types and site.types[0] != site.types[1]
message: "`{{ site.name }}` has no overload for `{{ site.types[0] }}` and `{{ site.types[1] }}`"
help: "cast one argument, or name the type: `std::max<int64_t>(a, b)`"
prevents:
  - no matching function for call to 'max(float&, int)'
  - more than one instance of overloaded function "min" matches the argument list
proof: compile
bad:
  - target: cpu
    code: |
      #include <algorithm>
      float run(float x) {
          return std::max(x, 0);
      }
  - |
    __global__ void kernel(float* x) {
        x[0] = max(x[1], 0);
    }
  - |
    __global__ void kernel(int* x, size_t n) {
        x[0] = min(n, 32);
    }
good:
  - target: cpu
    code: |
      #include <algorithm>
      float run(float x) {
          return std::max<float>(x, 0) + std::min(x, 1.0f);
      }
  - |
    __global__ void kernel(float* x, int n) {
        x[min(threadIdx.x, n)] = max(x[1], 0.0);
    }
