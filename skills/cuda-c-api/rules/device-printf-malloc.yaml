targets: [cuda, hip]
on: call
severity: advice
summary: no `printf`, `malloc` or `new` in a finished kernel
where: site.device and site.name in ["printf", "malloc", "operator new"]
message: "`{{ site.name }}` in device code is slow, and draws on a small fixed buffer"
help: print and allocate on the host
proof: judgement
bad:
  - |
    #include <cstdio>
    __global__ void kernel(int n) {
        printf("%d", n);
    }
  - |
    __global__ void kernel(float** rows, int n) {
        rows[threadIdx.x] = new float[n];
    }
good:
  - |
    #include <cstdio>
    void run(int n) {
        printf("%d", n);
    }
