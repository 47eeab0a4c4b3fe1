import triton.language.extra.acme as acme
