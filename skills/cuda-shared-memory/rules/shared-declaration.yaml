targets: [cuda, hip]
on: shared-array
severity: error
summary: "`__shared__` takes no initialiser, and `extern __shared__` has one type in a file"
where: site.initialized or site.clashes
message: >-
  {% if site.initialized %}the shared variable `{{ site.name }}` cannot have an initialiser{% else %}each instance
  of the template declares `{{ site.name }}` with another type{% endif %}
help: let one thread store the first value; in a template, declare `extern __shared__ char bytes[]` and cast it
prevents:
  - initializer not allowed for __shared__ variable
  - declaration is incompatible with previous "tile"
proof: compile
bad:
  - |
    __global__ void kernel(float* x, int n) {
        __shared__ float total = 0.0f;
        int t = threadIdx.x;
        x[t] = total;
    }
  - |
    template <typename T>
    __global__ void kernel(T* x) {
        extern __shared__ T tile[];
        tile[threadIdx.x] = x[threadIdx.x];
    }
    void run(float* x, double* y) {
        kernel<float><<<1, 32, 256>>>(x);
        kernel<double><<<1, 32, 256>>>(y);
    }
good:
  - |
    template <typename T>
    __global__ void kernel(T* x) {
        extern __shared__ __align__(8) char bytes[];
        T* tile = reinterpret_cast<T*>(bytes);
        tile[threadIdx.x] = x[threadIdx.x];
    }
    void run(float* x, double* y) {
        kernel<float><<<1, 32, 256>>>(x);
        kernel<double><<<1, 32, 256>>>(y);
    }
