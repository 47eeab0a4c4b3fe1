targets: [glsl]
on: shared-array
severity: warning
summary: Vulkan guarantees only 16 KiB of shared memory
where: >-
  site.total_bytes > (settings.shared_memory_budget if settings.has("shared_memory_budget") else 16384) and
  site.total_bytes - site.bytes <= (settings.shared_memory_budget if settings.has("shared_memory_budget") else
  16384)
message: >-
  with `{{ site.name }}`, shared memory comes to {{ site.total_bytes }} bytes, above {% if
  settings.has("shared_memory_budget") %}the project's budget of {{ settings.shared_memory_budget }}{% else %}the
  16384 that Vulkan guarantees{% endif %}
help: use smaller tiles, or state your devices' limit as `shared_memory_budget` in `[lint.settings]`
proof: guidance
bad:
  - |
    #version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Data { float x[]; };
    shared float tile[128][64];
    void main() {
        x[gl_GlobalInvocationID.x] = 0.0;
    }
good:
  - |
    #version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Data { float x[]; };
    shared float tile[64][64];
    void main() {
        x[gl_GlobalInvocationID.x] = 0.0;
    }
  - |
    #version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Data { float x[]; };
    layout(constant_id = 0) const uint SIZE = 8192;
    shared float tile[SIZE];
    void main() {
        x[gl_GlobalInvocationID.x] = 0.0;
    }
