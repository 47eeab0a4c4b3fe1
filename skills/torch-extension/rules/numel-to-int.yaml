targets: [cuda, hip, cpu]
on: declaration
severity: advice
summary: keep `numel()` in an `int64_t`
where: site.type in ["int", "unsigned"] and site.called == ".numel" and not site.size_checked
message: "`{{ site.name }}` overflows for a tensor of 2^31 elements or more"
help: declare it `int64_t`, or check the size first
proof: judgement
bad:
  - |
    #include <torch/types.h>
    void run(torch::Tensor x) {
        int n = x.numel();
    }
good:
  - |
    #include <torch/types.h>
    void run(torch::Tensor x) {
        int64_t n = x.numel();
    }
  - |
    #include <torch/types.h>
    void run(torch::Tensor x) {
        TORCH_CHECK(x.numel() <= INT_MAX);
        int n = x.numel();
    }
