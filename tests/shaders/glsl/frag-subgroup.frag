#version 460
// Subgroup and quad operations among pixels.
#extension GL_KHR_shader_subgroup_quad : require

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;

void main() {
    color = subgroupQuadSwapHorizontal(p) * subgroupQuadBroadcast(p.x, 3);
    color.w += subgroupQuadSwapVertical(color.y);
}
