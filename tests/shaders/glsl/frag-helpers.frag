#version 460
// Votes and reductions among pixels, and an atomic that helpers must not make.
#extension GL_KHR_shader_subgroup_vote : require

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;
layout(binding = 0) buffer Counts { uint counts[]; };

void main() {
    color = subgroupAny(p.x > 0.5) ? p : fwidth(p);
    atomicAdd(counts[uint(gl_FragCoord.x) & 7], 1);
}
