targets: [cpu]
on: include
severity:
  - when: site.name in ["arm_neon.h", "arm_sve.h"] and family == "x86_64"
    level: error
  - when: site.name is endingwith "mmintrin.h" and family == "aarch64"
    level: error
  - when: site.name == "arm_neon.h" and site.has("flags") and ("-mavx" in site.flags or "-msse" in site.flags)
    level: error
summary: "`<arm_neon.h>` exists only on Arm, and `<immintrin.h>` only on x86"
where: not site.guarded
message: "`<{{ site.name }}>` does not exist on the target architecture"
help: put it under `#if defined(__ARM_NEON)` or `#if defined(__x86_64__)`, with a plain loop for the rest
prevents:
  - "arm_neon.h: No such file or directory"
proof: compile
bad:
  - target: cpu@x86_64
    code: |
      #include <arm_neon.h>
good:
  - target: cpu@x86_64
    code: |
      #if defined(__ARM_NEON)
      #include <arm_neon.h>
      #endif
