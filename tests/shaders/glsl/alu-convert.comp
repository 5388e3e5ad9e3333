#version 460
// Conversions between every pair of kinds and widths.
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { float src[]; };
layout(binding = 1) writeonly buffer Out { float dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    float a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    int n = floatBitsToInt(c);
    float s = clamp(a * 50.0, -100.0, 100.0), u = abs(s);
    dst[o++] = float(int(s));
    dst[o++] = float(uint(u));
    dst[o++] = float(int16_t(s));
    dst[o++] = float(uint16_t(u));
    dst[o++] = float(int8_t(s));
    dst[o++] = float(uint8_t(u));
    dst[o++] = float(int(float16_t(s)));
    dst[o++] = float(uint16_t(float16_t(u)));
    dst[o++] = float(n);
    dst[o++] = float(uint(n));
    dst[o++] = float(int16_t(n));
    dst[o++] = float(uint16_t(n));
    dst[o++] = float(int8_t(n));
    dst[o++] = float(uint8_t(n >> 8));
    dst[o++] = float(float16_t(b));
    dst[o++] = float(float16_t(int16_t(n)));
    dst[o++] = float(float16_t(uint8_t(n)));
    dst[o++] = float(float16_t(n & 1023));
    dst[o++] = float(a < b);
    dst[o++] = float(float16_t(a > b));
    dst[o++] = float(int64_t(n) * 3l);
}
