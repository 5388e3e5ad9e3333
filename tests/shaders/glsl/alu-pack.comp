#version 460
// Packing and unpacking.
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { vec4 src[]; };
layout(binding = 1) writeonly buffer Out { uint dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    vec4 a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    uint n = floatBitsToUint(c.x);
    dst[o++] = packHalf2x16(a.xy);
    dst[o++] = packUnorm2x16(a.zw);
    dst[o++] = packSnorm2x16(b.xy);
    dst[o++] = packUnorm4x8(a);
    dst[o++] = packSnorm4x8(b);
    dst[o++] = pack32(u8vec4(n >> 3, i, n, n >> 20));
    dst[o++] = pack32(u16vec2(i, n));
    dst[o++] = floatBitsToUint(unpackHalf2x16(n & 0x3fff3fff).y);
    dst[o++] = floatBitsToUint(unpackUnorm4x8(n).z);
    dst[o++] = floatBitsToUint(unpackSnorm2x16(n).x);
    dst[o++] = unpack32(pack64(uvec2(n, i)) >> 9).x;
}
