targets: [glsl]
on: barrier
severity:
  - when: site.coarse
    level: warning
  - level: error
summary: "every invocation of a workgroup must reach each `barrier()`: no early return, no branch on its id"
where: site.divergent or site.after_return
message: >-
  {% if site.divergent %}only the invocations for which `{{ site.condition }}` goes this way reach `{{ site.name
  }}`{% else %}the invocations that return on `{{ site.condition }}` never reach this `{{ site.name }}`{% endif %}
help: guard the loads and stores, and keep the barrier outside every such branch
proof: guidance
bad:
  - |
    #version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Data { float x[]; };
    void main() {
        uint t = gl_LocalInvocationID.x;
        if (t < 16u) barrier();
    }
  - |
    #version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Data { float x[]; };
    void main() {
        if (gl_GlobalInvocationID.x >= x.length()) return;
        barrier();
    }
good:
  - |
    #version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Data { float x[]; };
    layout(push_constant) uniform Size { uint rows; } size;
    void main() {
        if (gl_WorkGroupID.x >= size.rows) return;
        barrier();
    }
  - |
    #version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Data { float x[]; };
    void main() {
        if (gl_GlobalInvocationID.z >= x.length()) return;
        barrier();
    }
