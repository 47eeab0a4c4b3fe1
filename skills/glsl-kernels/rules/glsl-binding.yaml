targets: [glsl]
on: buffer
severity:
  - when: not site.has("binding")
    level: error
  - when: site.repeated
    level: warning
  - when: site.name in settings.glsl_bindings and settings.glsl_bindings[site.name] != site.binding
    level: error
summary: each buffer needs a `binding` of its own
message: >-
  {% if not site.has("binding") %}the buffer `{{ site.name }}` has no `binding`{% elif site.repeated %}`{{ site.name
  }}` shares binding {{ site.binding }} with an earlier buffer{% else %}`{{ site.name }}` is at binding {{
  site.binding }}; the project's `glsl_bindings` puts it at {{ settings.glsl_bindings[site.name] }}{% endif %}
help: number the buffers with `layout(binding = N)`, in the order that the host binds them
prevents:
  - "'binding' : uniform/buffer blocks require layout(binding=X)"
proof: guidance
bad:
  - |
    #version 450
    layout(local_size_x = 64) in;
    layout(std430) buffer Data { float x[]; };
    void main() {
        x[gl_GlobalInvocationID.x] = 0.0;
    }
  - |
    #version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Data { float x[]; };
    layout(binding = 0) buffer Result { float y[]; };
    void main() {
        x[gl_GlobalInvocationID.x] = 0.0;
    }
  - settings: {glsl_bindings: {Data: 1}}
    code: |
      #version 450
      layout(local_size_x = 64) in;
      layout(binding = 0) buffer Data { float x[]; };
      void main() {
          x[gl_GlobalInvocationID.x] = 0.0;
      }
good:
  - |
    #version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Data { float x[]; };
    layout(binding = 1) buffer Result { float y[]; };
    void main() {
        x[gl_GlobalInvocationID.x] = 0.0;
    }
  - |
    #version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Data { float x[]; };
    layout(binding = 0) buffer Packed { vec4 x4[]; };
    void main() {
        x[gl_GlobalInvocationID.x] = 0.0;
    }
