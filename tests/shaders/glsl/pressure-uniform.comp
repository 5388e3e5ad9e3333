#version 460
// More uniform values live across a loop than there are scalar registers.
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uvec4 src[]; };
layout(binding = 1) writeonly buffer Out { uvec4 dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    uvec4 live[32], all = src[i];
    [[unroll]] for (uint k = 0; k < 32; k++) live[k] = src[k];
    [[dont_unroll]] for (uint round = 0; round < (src[0].x & 3) + 1; round++) {
        [[unroll]] for (uint k = 0; k < 32; k++) live[k] += live[(k + 1) % 32].yzwx;
    }
    [[unroll]] for (uint k = 0; k < 32; k++) all ^= live[k];
    dst[o] = all;
}
