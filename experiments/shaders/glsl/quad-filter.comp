#version 460
// Targets: navi21 vega10
// A weighted average over each quad of lanes. Every tap is a multiply-add of a neighbour's value.
#extension GL_KHR_shader_subgroup_quad : require

layout(local_size_x = 64) in;
layout(binding = 0) buffer Pixels { vec4 color[]; };
layout(binding = 1) readonly buffer Weights { vec4 weight[]; };

void main() {
    vec4 own = color[gl_GlobalInvocationID.x], w = weight[gl_GlobalInvocationID.x];
    vec4 sum = own * w.x;
    sum += subgroupQuadSwapHorizontal(own) * w.y;
    sum += subgroupQuadSwapVertical(own) * w.z;
    sum += subgroupQuadSwapDiagonal(own) * w.w;
    color[gl_GlobalInvocationID.x] = sum;
}
