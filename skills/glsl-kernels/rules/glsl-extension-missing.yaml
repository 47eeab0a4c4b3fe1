targets: [glsl]
on: call
severity:
  - when: >-
      site.name == "atomicAdd" and site.types[0] in ["float", "double"] and "atomic_float" not in site.includes |
      join
    level: error
  - when: site.name is not startingwith "subgroup"
    level: off
  - when: '"shader_subgroup" not in site.includes | join'
    level: error
  - when: >-
      site.name in ["subgroupAdd", "subgroupMul", "subgroupMin", "subgroupMax", "subgroupInclusiveAdd",
      "subgroupExclusiveAdd"] and "GL_KHR_shader_subgroup_arithmetic" not in site.includes
    level: error
summary: a float `atomicAdd` and the `subgroup*` functions need their `#extension`
where: not site.opaque and not site.defined
message: "`{{ site.name }}` needs an `#extension` that the shader does not enable"
help: >-
  enable `GL_EXT_shader_atomic_float` for float atomics, or `GL_KHR_shader_subgroup_arithmetic` and its kin for
  subgroups
prevents:
  - required extension not requested
proof: compile
bad:
  - |
    #version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Data { float x[]; };
    void main() {
        atomicAdd(x[0], 1.0);
    }
  - |
    #version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Data { float x[]; };
    void main() {
        x[0] = subgroupAdd(x[1]);
    }
good:
  - |
    #version 450
    #extension GL_EXT_shader_atomic_float : require
    #extension GL_KHR_shader_subgroup_arithmetic : require
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Data { float x[]; };
    void main() {
        atomicAdd(x[0], subgroupAdd(x[1]));
    }
