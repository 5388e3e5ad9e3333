#version 460
// Integer reductions and scans, whole and clustered, with all lanes active and with some.
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_clustered : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint src[]; };
layout(binding = 1) writeonly buffer Out { uint dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    uint a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    dst[o++] = subgroupAdd(a);
    dst[o++] = subgroupMul(b | 1);
    dst[o++] = subgroupMin(c);
    dst[o++] = uint(subgroupMax(int(a)));
    dst[o++] = subgroupAnd(b);
    dst[o++] = subgroupInclusiveAdd(a);
    dst[o++] = subgroupExclusiveAdd(b);
    dst[o++] = subgroupInclusiveMax(c);
    dst[o++] = subgroupExclusiveOr(a);
    dst[o++] = subgroupClusteredAdd(a, 4);
    dst[o++] = subgroupClusteredXor(b, 16);
    if ((c & 1) != 0) {
        dst[o++] = subgroupAdd(b);
        dst[o++] = subgroupExclusiveMin(a);
    }
}
