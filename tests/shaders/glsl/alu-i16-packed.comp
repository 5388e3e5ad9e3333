#version 460
// 16-bit integer arithmetic on pairs.
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { i16vec2 src[]; };
layout(binding = 1) writeonly buffer Out { i16vec2 dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    i16vec2 a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    dst[o++] = a + b;
    dst[o++] = a - c.yx;
    dst[o++] = a * b + c;
    dst[o++] = min(a, b);
    dst[o++] = i16vec2(max(u16vec2(a), u16vec2(c)));
    dst[o++] = a << (b & 15s);
    dst[o++] = a >> (c & 15s);
    dst[o++] = abs(a);
}
