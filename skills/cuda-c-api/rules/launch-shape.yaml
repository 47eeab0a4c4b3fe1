targets: [cuda, hip]
on: launch-arguments
severity:
  - when: site.header_missing
    level: warning
  - level: error
summary: a launch passes one argument for each parameter of the kernel
message: >-
  {% if site.problem == "missing" %}this launch of `{{ site.kernel }}` has too few arguments{% if site.name %}: none
  for `{{ site.name }}`{% endif %}{% else %}this launch of `{{ site.kernel }}` has too many arguments{% endif %}
help: match the kernel's parameter list
prevents:
  - too few arguments in function call
  - too many arguments in function call
proof: compile
bad:
  - |
    __global__ void fill(float* x, int n) {}
    void run(float* x) {
        fill<<<1, 32>>>(x);
    }
  - |
    __global__ void fill(float* x, int n) {}
    void run(float* x) {
        fill<<<1, 32>>>(x, 1, 2);
    }
good:
  - |
    __global__ void fill(float* x, int n = 0) {}
    void run(float* x) {
        fill<<<1, 32>>>(x);
    }
