#version 460
// 16-bit integer arithmetic.
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { int16_t src[]; };
layout(binding = 1) writeonly buffer Out { int16_t dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    int16_t a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    dst[o++] = int16_t(a + b);
    dst[o++] = int16_t(a - c);
    dst[o++] = int16_t(a * b);
    dst[o++] = int16_t(a * b + c);
    dst[o++] = int16_t(-a);
    dst[o++] = int16_t(abs(b));
    dst[o++] = int16_t(sign(c));
    dst[o++] = int16_t(min(a, b));
    dst[o++] = int16_t(max(a, c));
    dst[o++] = int16_t(min(uint16_t(a), uint16_t(b)));
    dst[o++] = int16_t(max(uint16_t(a), uint16_t(c)));
    dst[o++] = int16_t(a & b);
    dst[o++] = int16_t(a | ~b);
    dst[o++] = int16_t(a ^ c);
    dst[o++] = int16_t(a << (b & int16_t(15)));
    dst[o++] = int16_t(a >> (b & int16_t(15)));
    dst[o++] = int16_t(uint16_t(a) >> (c & int16_t(15)));
    dst[o++] = int16_t(a < b ? b : c);
    dst[o++] = int16_t(uint16_t(a) >= uint16_t(c) ? a : b);
    dst[o++] = int16_t(a == b ? a : c);
    dst[o++] = int16_t(a != c);
    dst[o++] = int16_t(a / int16_t(7));
    dst[o++] = int16_t(uint16_t(b) % uint16_t(10));
}
