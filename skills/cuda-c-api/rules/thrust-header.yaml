targets: [cuda]
on: name
severity: error
summary: Thrust needs its own headers
where: >-
  site.first and not site.opaque and site.name in ["thrust::device_ptr", "thrust::device_vector",
  "thrust::device_pointer_cast", "thrust::reduce", "thrust::sort", "thrust::max_element", "thrust::inclusive_scan"]
  and "thrust/" not in site.includes | join and ".cuh" not in site.includes | join
message: "`{{ site.name }}` is not declared without a `thrust/` header"
help: include the header that it belongs to, such as `<thrust/device_ptr.h>`
prevents:
  - name followed by "::" must be a class or namespace name
proof: compile
bad:
  - |
    void run(float* x) {
        thrust::device_ptr<float> first(x);
    }
good:
  - |
    #include <thrust/device_ptr.h>
    void run(float* x) {
        thrust::device_ptr<float> first(x);
    }
