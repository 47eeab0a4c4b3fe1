targets: [cuda, cpu]
on: name
severity:
  - when: '"/cuda/" in site.includes | reject("startingwith", "c10/cuda/") | join or "THC" in site.includes | join'
    level: off
  - when: '"c10/cuda/" not in site.includes | join'
    level: error
  - when: site.name == "AT_CUDA_CHECK" or "Handle" in site.name
    level: error
  - when: '"Guard" in site.name and "Guard" not in site.includes | join'
    level: error
summary: torch's CUDA macros, streams and guards need a `c10/cuda/` header
where: >-
  site.torch and site.first and not site.opaque and site.name | split("::") | last in
  ["C10_CUDA_KERNEL_LAUNCH_CHECK", "C10_CUDA_CHECK", "AT_CUDA_CHECK", "getCurrentCUDAStream",
  "getDefaultCUDAStream", "getCurrentCUDABlasHandle", "CUDAStream", "CUDAGuard", "OptionalCUDAGuard"]
message: >-
  `{{ site.name }}` is not declared without `<{% if "Guard" in site.name %}c10/cuda/CUDAGuard.h{% elif "Handle" in
  site.name %}ATen/cuda/CUDAContext.h{% elif "Stream" in site.name %}c10/cuda/CUDAStream.h{% elif site.name ==
  "AT_CUDA_CHECK" %}ATen/cuda/Exceptions.h{% else %}c10/cuda/CUDAException.h{% endif %}>`
help: "include the header: `<torch/extension.h>` brings in nothing of CUDA"
fix:
  include: >-
    {% if "Guard" in site.name %}c10/cuda/CUDAGuard.h{% elif "Handle" in site.name %}ATen/cuda/CUDAContext.h{% elif
    "Stream" in site.name %}c10/cuda/CUDAStream.h{% elif site.name == "AT_CUDA_CHECK" %}ATen/cuda/Exceptions.h{%
    else %}c10/cuda/CUDAException.h{% endif %}
prevents:
  - identifier "C10_CUDA_KERNEL_LAUNCH_CHECK" is undefined
  - namespace "at::cuda" has no member "getCurrentCUDAStream"
proof: compile
bad:
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = ""
    cuda = """
    void run() {
        C10_CUDA_KERNEL_LAUNCH_CHECK();
    }
    """
    ext = load_inline("ext", cpp, cuda, no_implicit_headers=True, is_python_module=False)
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = ""
    cuda = """
    namespace at::cuda {}  // As in torch/types.h.
    void run() {
        cudaStream_t stream = at::cuda::getCurrentCUDAStream();
    }
    """
    ext = load_inline("ext", cpp, cuda, no_implicit_headers=True, is_python_module=False)
good:
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = ""
    cuda = """
    #include <c10/cuda/CUDAException.h>
    void run() {
        C10_CUDA_KERNEL_LAUNCH_CHECK();
    }
    """
    ext = load_inline("ext", cpp, cuda, no_implicit_headers=True, is_python_module=False)
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = ""
    cuda = """
    #define C10_CUDA_KERNEL_LAUNCH_CHECK() cudaGetLastError()
    void run() {
        C10_CUDA_KERNEL_LAUNCH_CHECK();
    }
    """
    ext = load_inline("ext", cpp, cuda, no_implicit_headers=True, is_python_module=False)
