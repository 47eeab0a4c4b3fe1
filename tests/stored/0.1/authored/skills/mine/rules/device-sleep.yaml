# The file's name is the rule's id. `skills sites FILE` shows what a rule can see in a file.
targets: [cuda]
on: call
severity: warning
summary: Kernels do not sleep
where: site.device and site.name == "__nanosleep"
message: "`{{ site.function }}` sleeps"
help: Wait with a barrier, or end the kernel and launch another.
proof: judgement
bad:
  - "__global__ void wait() { __nanosleep(100); }"
good:
  - "__global__ void wait() { __syncthreads(); }"
