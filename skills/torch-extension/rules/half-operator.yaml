targets: [cuda]
on: operand-type
severity: error
summary: under torch, `__half` has no operators
where: >-
  site.torch and "-D__CUDA_NO_HALF_OPERATORS__" in site.flags and "-U__CUDA_NO_HALF_OPERATORS__" not in site.flags
  and not site.opaque and site.left == site.right and site.left in ["__half", "__half2"] and (site.left == "__half"
  or "-U__CUDA_NO_HALF2_OPERATORS__" not in site.flags)
message: torch builds with `-D__CUDA_NO_HALF_OPERATORS__`, so `{{ site.left }}` has no `{{ site.operator }}`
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
good:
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
