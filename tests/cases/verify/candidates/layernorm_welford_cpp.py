import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

SOURCE = r"""
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>
#include <torch/library.h>
#include <cmath>

at::Tensor layernorm(at::Tensor x, at::Tensor w, at::Tensor b, double eps) {
    x = x.contiguous();
    at::Tensor y = at::empty_like(x);
    const int64_t rows = x.size(0), cols = x.size(1);
    const float *scale = w.data_ptr<float>(), *shift = b.data_ptr<float>();
    for (int64_t r = 0; r < rows; ++r) {
        const float* in = x.data_ptr<float>() + r * cols;
        float* out = y.data_ptr<float>() + r * cols;
        double mean = 0, m2 = 0;
        for (int64_t c = 0; c < cols; ++c) {
            const double d = in[c] - mean;
            mean += d / (c + 1);
            m2 += d * (in[c] - mean);
        }
        const double inv = 1 / std::sqrt(m2 / cols + eps);
        for (int64_t c = 0; c < cols; ++c) out[c] = (in[c] - mean) * inv * scale[c] + shift[c];
    }
    return y;
}

TORCH_LIBRARY(case_welford, m) { m.def("layernorm", layernorm); }
"""

load_inline(
    name="case_welford",
    cpp_sources=SOURCE,
    extra_cflags=["-O2"],
    no_implicit_headers=True,
    is_python_module=False,
)


class ModelNew(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.norm = nn.LayerNorm(features)  # holds the parameters; never called

    def forward(self, x):
        return torch.ops.case_welford.layernorm(x, self.norm.weight, self.norm.bias, self.norm.eps)
