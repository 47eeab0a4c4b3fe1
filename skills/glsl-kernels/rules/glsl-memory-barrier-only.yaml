targets: [glsl]
on: shared-race
severity: warning
summary: "`memoryBarrierShared()` does not wait for other invocations; `barrier()` does"
where: site.problem == "read" and site.fenced
message: a memory barrier does not wait for the invocation that writes this slot of `{{ site.name }}`
help: call `barrier()` between the write and the read
proof: guidance
bad:
  - |
    #version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Data { float x[]; };
    shared float tile[64];
    void main() {
        uint t = gl_LocalInvocationID.x;
        tile[t] = x[t];
        memoryBarrierShared();
        x[t] = tile[63u - t];
    }
good:
  - |
    #version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Data { float x[]; };
    shared float tile[64];
    void main() {
        uint t = gl_LocalInvocationID.x;
        tile[t] = x[t];
        memoryBarrierShared();
        barrier();
        x[t] = tile[63u - t];
    }
