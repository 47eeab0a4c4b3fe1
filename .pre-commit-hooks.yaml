- id: skills-lint
  name: skills lint
  description: Check CUDA, C++, Triton, Triton-Ascend and GLSL kernels.
  entry: skills lint
  args: [--quiet]
  language: rust
  files: (?i)\.(cu|cuh|hip|c|cc|cpp|cxx|h|hh|hpp|hxx|py|comp|glsl)$
  require_serial: true
- id: skills-validate
  name: skills validate
  description: Check the skills whose files have changed.
  entry: skills validate
  language: rust
  files: (?i)(^|/)(SKILL\.md|sop\.yaml|(rules|fixtures|references)/.+)$
  require_serial: true
