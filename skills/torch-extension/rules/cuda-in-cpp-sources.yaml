targets: [cuda, cpu]
on: extension
severity: error
summary: kernels and launches belong in `cuda_sources`
where: site.problem == "cuda-in-cpp"
message: "`cpp_sources` goes to the host compiler, which cannot read kernels or launches"
help: move the kernel and its launcher to `cuda_sources`, and keep a declaration here
prevents:
  - expected primary-expression before '<' token
proof: compile
bad:
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = """
    __global__ void fill(float* x, int n) {}
    void run(float* x) {
        fill<<<1, 32>>>(x, 1);
    }
    """
    ext = load_inline("ext", cpp, no_implicit_headers=True, is_python_module=False)
good:
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = "void run(float* x);"
    cuda = """
    __global__ void fill(float* x, int n) {}
    void run(float* x) {
        fill<<<1, 32>>>(x, 1);
    }
    """
    ext = load_inline("ext", cpp, cuda, no_implicit_headers=True, is_python_module=False)
