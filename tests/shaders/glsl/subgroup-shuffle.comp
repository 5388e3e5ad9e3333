#version 460
// Shuffles, rotations and quad operations.
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_rotate : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint src[]; };
layout(binding = 1) writeonly buffer Out { uint dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    uint a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    uint up = subgroupShuffleUp(b, 1), down = subgroupShuffleDown(c, 3);
    dst[o++] = subgroupShuffle(a, b & 31);
    dst[o++] = subgroupShuffleXor(a, 1) + b;
    dst[o++] = subgroupShuffleXor(a, 2) + b;
    dst[o++] = subgroupShuffleXor(a, 4) + b;
    dst[o++] = subgroupShuffleXor(a, 7) + b;
    dst[o++] = subgroupShuffleXor(a, 8) + b;
    dst[o++] = subgroupShuffleXor(a, 16) + b;
    dst[o++] = gl_SubgroupInvocationID >= 1 ? up : 0;
    dst[o++] = gl_SubgroupInvocationID < 28 ? down : 0;
    dst[o++] = subgroupRotate(a, 3);
    dst[o++] = subgroupClusteredRotate(b, 1, 8);
    dst[o++] = subgroupQuadBroadcast(a, 2);
    dst[o++] = subgroupQuadSwapHorizontal(b) - c;
    dst[o++] = c - subgroupQuadSwapVertical(b);
    dst[o++] = subgroupQuadSwapDiagonal(c);
}
