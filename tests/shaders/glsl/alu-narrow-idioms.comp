#version 460
// What Mesa recognizes in narrow integer code: saturation, averages, counts and fields.
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { u16vec2 src[]; };
layout(binding = 1) writeonly buffer Out { u16vec2 dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    u16vec2 a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    u8vec2 p = u8vec2(a), q = u8vec2(b);
    dst[o++] = u16vec2(max(a, b) - b);
    dst[o++] = u16vec2(min(a, ~c) + c);
    dst[o++] = u16vec2((a & b) + ((a ^ b) >> 1us));
    dst[o++] = u16vec2(max(p, q) - q);
    dst[o++] = u16vec2(min(p, ~q) + q);
    dst[o++] = u16vec2(bitCount(uvec2(a)));
    dst[o++] = u16vec2(findMSB(uvec2(p)));
    dst[o++] = u16vec2((a >> 3us) & 31us);
    dst[o++] = u16vec2((b << 8us) | (b >> 8us));
    dst[o++] = u16vec2(clamp(i16vec2(a), -100s, 100s));
}
