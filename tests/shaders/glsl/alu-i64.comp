#version 460
// 64-bit integer arithmetic.
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { int64_t src[]; };
layout(binding = 1) writeonly buffer Out { int64_t dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    int64_t a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    dst[o++] = int64_t(a + b);
    dst[o++] = int64_t(a - c);
    dst[o++] = int64_t(a * b);
    dst[o++] = int64_t(a * b + c);
    dst[o++] = int64_t(-a);
    dst[o++] = int64_t(abs(b));
    dst[o++] = int64_t(sign(c));
    dst[o++] = int64_t(min(a, b));
    dst[o++] = int64_t(max(a, c));
    dst[o++] = int64_t(min(uint64_t(a), uint64_t(b)));
    dst[o++] = int64_t(max(uint64_t(a), uint64_t(c)));
    dst[o++] = int64_t(a & b);
    dst[o++] = int64_t(a | ~b);
    dst[o++] = int64_t(a ^ c);
    dst[o++] = int64_t(a << (b & int64_t(63)));
    dst[o++] = int64_t(a >> (b & int64_t(63)));
    dst[o++] = int64_t(uint64_t(a) >> (c & int64_t(63)));
    dst[o++] = int64_t(a < b ? b : c);
    dst[o++] = int64_t(uint64_t(a) >= uint64_t(c) ? a : b);
    dst[o++] = int64_t(a == b ? a : c);
    dst[o++] = int64_t(a != c);
    dst[o++] = int64_t(a / int64_t(7));
    dst[o++] = int64_t(uint64_t(b) % uint64_t(10));
}
