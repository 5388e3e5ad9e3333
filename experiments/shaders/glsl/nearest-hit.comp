#version 460
// Targets: navi21 vega10
// Finds the nearest of four lanes' hits. Each step selects between a lane's own payload and its neighbour's.
#extension GL_KHR_shader_subgroup_quad : require

layout(local_size_x = 64) in;
layout(binding = 0) buffer Hits { vec4 hit[]; };

void main() {
    vec4 best = hit[gl_GlobalInvocationID.x];
    vec4 other = subgroupQuadSwapHorizontal(best);
    best = mix(other, best, bvec4(best.w <= other.w));
    other = subgroupQuadSwapVertical(best);
    best = mix(other, best, bvec4(best.w <= other.w));
    hit[gl_GlobalInvocationID.x] = best;
}
