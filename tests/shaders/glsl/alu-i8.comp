#version 460
// 8-bit integer arithmetic.
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { int8_t src[]; };
layout(binding = 1) writeonly buffer Out { int8_t dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    int8_t a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    dst[o++] = int8_t(a + b);
    dst[o++] = int8_t(a - c);
    dst[o++] = int8_t(a * b);
    dst[o++] = int8_t(a * b + c);
    dst[o++] = int8_t(-a);
    dst[o++] = int8_t(abs(b));
    dst[o++] = int8_t(sign(c));
    dst[o++] = int8_t(min(a, b));
    dst[o++] = int8_t(max(a, c));
    dst[o++] = int8_t(min(uint8_t(a), uint8_t(b)));
    dst[o++] = int8_t(max(uint8_t(a), uint8_t(c)));
    dst[o++] = int8_t(a & b);
    dst[o++] = int8_t(a | ~b);
    dst[o++] = int8_t(a ^ c);
    dst[o++] = int8_t(a << (b & int8_t(7)));
    dst[o++] = int8_t(a >> (b & int8_t(7)));
    dst[o++] = int8_t(uint8_t(a) >> (c & int8_t(7)));
    dst[o++] = int8_t(a < b ? b : c);
    dst[o++] = int8_t(uint8_t(a) >= uint8_t(c) ? a : b);
    dst[o++] = int8_t(a == b ? a : c);
    dst[o++] = int8_t(a != c);
    dst[o++] = int8_t(a / int8_t(7));
    dst[o++] = int8_t(uint8_t(b) % uint8_t(10));
}
