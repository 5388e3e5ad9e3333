#version 460
// More values live across a loop than any target has registers.
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uvec4 src[]; };
layout(binding = 1) writeonly buffer Out { uvec4 dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    uvec4 live[72];
    [[unroll]] for (uint k = 0; k < 72; k++) live[k] = src[i + k];
    [[dont_unroll]] for (uint round = 0; round < (src[0].x & 3) + 1; round++) {
        [[unroll]] for (uint k = 0; k < 72; k++) live[k] += live[(k + 1) % 72].yzwx;
    }
    uvec4 all = uvec4(0);
    [[unroll]] for (uint k = 0; k < 72; k++) all ^= live[k];
    dst[o] = all;
}
