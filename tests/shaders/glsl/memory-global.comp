#version 460
// Loads, stores and atomics through pointers.
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_buffer_reference : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint src[]; };
layout(binding = 1) writeonly buffer Out { uint dst[]; };
layout(buffer_reference) buffer Data { uvec4 wide[4096]; uint8_t bytes[4096]; uint words[]; };
layout(push_constant) uniform Push { Data from, to; } push;

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    uint a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    push.to.wide[i] = push.from.wide[a & 63] + push.from.wide[2];
    push.to.bytes[i] = push.from.bytes[b & 63];
    dst[o++] = atomicAdd(push.to.words[i], c);
    dst[o++] = atomicCompSwap(push.to.words[i + 4096], a, b);
}
