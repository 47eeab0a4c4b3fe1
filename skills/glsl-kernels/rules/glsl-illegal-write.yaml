targets: [glsl]
on: illegal-store
severity: error
summary: a `readonly` buffer takes no store, and a `shared` variable no initialiser
message: >-
  {% if site.problem == "readonly" %}`{{ site.name }}` is `readonly`{% else %}the shared variable `{{ site.name }}`
  cannot have an initialiser{% endif %}
help: drop `readonly` from an output buffer; set shared variables in `main`, before a `barrier()`
prevents:
  - can't modify a readonly buffer
proof: compile
bad:
  - |
    #version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) readonly buffer Data { float x[]; };
    void main() {
        x[gl_GlobalInvocationID.x] = 0.0;
    }
  - |
    #version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Data { float x[]; };
    shared float total = 0.0;
    void main() {
        x[gl_GlobalInvocationID.x] = 0.0;
    }
good:
  - |
    #version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) readonly buffer Data { float x[]; };
    layout(binding = 1) writeonly buffer Result { float y[]; };
    void main() {
        y[0] = x[0];
    }
