targets: [cuda, hip]
on: launch
severity:
  - when: site.threads > 1024
    level: error
  - when: site.block_z > 64
    versions: [cuda]
    level: error
summary: a block has at most 1024 threads, and at most 64 along z
message: >-
  `{{ site.kernel }}` is launched with {% if site.has("threads") and site.threads > 1024 %}{{ site.threads }}
  threads in a block; the limit is 1024{% else %}{{ site.block_z }} threads along z; the limit is 64{% endif %}
help: use a smaller block and a larger grid; the grid is the first launch argument
prevents:
  - invalid configuration argument
proof: launch
bad:
  - |
    __global__ void fill(float* x, int n) {}
    void run(float* x) {
        dim3 block(64, 32);
        fill<<<1, block>>>(x, 0);
    }
  - |
    __global__ void fill(float* x, int n) {}
    void run(float* x) {
        fill<<<1, dim3(1, 1, 128)>>>(x, 0);
    }
good:
  - |
    __global__ void fill(float* x, int n) {}
    void run(float* x) {
        fill<<<4096, dim3(32, 32)>>>(x, 0);
    }
