targets: [cuda]
on: operand-type
severity:
  - when: site.has("flags")
    level: error
  - level: advice
summary: under torch, `__half` has no operators
where: >-
  site.torch and not site.opaque and not (site.has("flags") and "-U__CUDA_NO_HALF" in site.flags) and [site.left,
  site.right] | select("in", ["__half", "__half2"]) | list and not [site.left, site.right] | reject("in", ["__half",
  "__half2", "float", "double", "int"]) | list
message: >-
  torch builds with `-D__CUDA_NO_HALF_OPERATORS__`, so there is no `{{ site.left }} {{ site.operator }} {{
  site.right }}`
help: use `__hadd` and `__hmul`, convert with `__half2float`, or use `at::Half`
prevents:
  - no operator "+" matches these operands
proof: compile
bad:
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = ""
    cuda = """
    #include <cuda_fp16.h>
    __global__ void kernel(__half* x) {
        x[0] = x[1] + x[2];
    }
    """
    ext = load_inline("ext", cpp, cuda, no_implicit_headers=True, is_python_module=False)
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = ""
    cuda = """
    #include <cuda_fp16.h>
    __global__ void kernel(__half* x) {
        x[0] *= 2.0f;
    }
    """
    ext = load_inline("ext", cpp, cuda, no_implicit_headers=True, is_python_module=False)
good:
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = ""
    cuda = """
    #include <cuda_fp16.h>
    __global__ void kernel(__half* x) {
        x[0] = x[1] + x[2];
    }
    """
    ext = load_inline("ext", cpp, cuda, extra_cuda_cflags=["-U__CUDA_NO_HALF_OPERATORS__"], no_implicit_headers=True, is_python_module=False)
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = ""
    cuda = """
    #include <cuda_fp16.h>
    __global__ void kernel(__half* x) {
        x[0] = __hadd(x[1], x[2]);
    }
    """
    ext = load_inline("ext", cpp, cuda, no_implicit_headers=True, is_python_module=False)
  - |
    #include <cuda_fp16.h>
    __global__ void kernel(__half* x) {
        x[0] = x[1] + x[2];
    }
