#version 460
// Cross-lane operations on 1, 8, 16 and 64 bits.
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_EXT_shader_subgroup_extended_types_int8 : require
#extension GL_EXT_shader_subgroup_extended_types_int16 : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint src[]; };
layout(binding = 1) writeonly buffer Out { uint dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    uint a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    dst[o++] = uint(subgroupAdd(uint16_t(a)));
    dst[o++] = uint(subgroupMax(int8_t(b)));
    dst[o++] = uint(subgroupShuffle(uint16_t(c), a & 31));
    dst[o++] = uint(subgroupBroadcastFirst(pack64(uvec2(a, b))) >> 20);
    dst[o++] = uint(subgroupAdd(pack64(uvec2(b, c))) >> 20);
    dst[o++] = uint(subgroupShuffleXor(a > b, 1));
    dst[o++] = uint(subgroupXor(b > c));
}
