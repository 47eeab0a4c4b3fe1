targets: [cuda]
on: call
severity:
  - when: site.has("flags") and "expt-relaxed-constexpr" in site.flags
    level: off
  - when: site.has("flags")
    level: error
  # Most build scripts pass the flag, as torch does, and so may whatever includes a header.
  - when: not site.opaque and not site.build_script
    level: error
  - when: site.fragment and "numeric_limits" in site.name
    level: warning
  - level: advice
summary: outside torch, device code cannot call `std::numeric_limits<T>::max()`, `std::max` or `std::min`
where: >-
  site.device and not site.torch and (site.name is startingwith "std::numeric_limits<" or site.name in ["std::max",
  "std::min", "std::clamp", "std::array::operator[]"])
message: "`{{ site.name }}` is a constexpr host function, which nvcc rejects in device code"
help: use `INFINITY`, `FLT_MAX`, `fmaxf`, `max` or `cuda::std::`, or build with `--expt-relaxed-constexpr`
prevents:
  - calling a constexpr __host__ function("max") from a __global__ function("kernel") is not allowed
proof: compile
bad:
  - |
    #include <limits>
    __global__ void kernel(float* x) {
        x[0] = std::numeric_limits<float>::max();
    }
  - |
    #include <algorithm>
    __global__ void kernel(int* x) {
        x[0] = std::max(x[1], 0);
    }
  - |
    #include <array>
    __global__ void kernel(float* x, std::array<float, 4> weights) {
        x[0] = weights[0];
    }
good:
  - |
    #include <limits>
    constexpr float kLargest = std::numeric_limits<float>::max();
    __global__ void kernel(float* x) {
        x[0] = kLargest;
    }
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = ""
    cuda = """
    #include <limits>
    __global__ void kernel(float* x) {
        x[0] = std::numeric_limits<float>::max();
    }
    """
    ext = load_inline("ext", cpp, cuda, no_implicit_headers=True, is_python_module=False)
