targets: [cuda, hip]
on: operator
severity: advice
summary: "write `0.5f` in float arithmetic: `0.5` makes it double"
where: >-
  site.device and site.literal and site.operator in ["+", "-", "*", "/", "+=", "-=", "*=", "/="] and [site.left,
  site.right] | sort == ["double", "float"] and (site.left if site.text is startingwith site.literal else
  site.right) == "double"
message: "`{{ site.literal }}` is a double, so this is computed in double precision"
help: add the `f` suffix
proof: guidance
bad:
  - |
    __global__ void kernel(float* x) {
        x[0] = 0.5 * x[1];
    }
good:
  - |
    __global__ void kernel(float* x, double* y) {
        float half = 0.5;
        x[0] = half * x[1];
        y[0] = 0.5 * y[1] + 0.5f * y[2];
    }
