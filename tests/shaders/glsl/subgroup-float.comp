#version 460
// Float reductions and scans.
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_shuffle : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { float src[]; };
layout(binding = 1) writeonly buffer Out { float dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    float a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    dst[o++] = subgroupAdd(a);
    dst[o++] = subgroupMax(b);
    dst[o++] = subgroupInclusiveMin(c);
    dst[o++] = subgroupExclusiveAdd(a);
    dst[o++] = subgroupClusteredMul(b, 4);
    dst[o++] = -abs(subgroupShuffleXor(a, 1)) * c;
}
