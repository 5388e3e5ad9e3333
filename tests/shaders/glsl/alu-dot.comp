#version 460
// Dot products of packed integers.
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_integer_dot_product : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint src[]; };
layout(binding = 1) writeonly buffer Out { uint dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    uint a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    dst[o++] = uint(dotPacked4x8EXT(a, b));
    dst[o++] = uint(dotPacked4x8EXT(int(a), int(b)) + int(c));
    dst[o++] = uint(dotPacked4x8EXT(int(a), c));
    dst[o++] = uint(dotPacked4x8AccSatEXT(a, b, c));
    dst[o++] = uint(dotPacked4x8AccSatEXT(int(a), int(b), int(c)));
    dst[o++] = uint(dotEXT(unpack16(a), unpack16(b)));
}
