#version 460
// Conversions to and from doubles.
// Targets: navi21 vega10
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { double src[]; };
layout(binding = 1) writeonly buffer Out { double dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    double a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    double s = clamp(a * 50.0, -100.0, 100.0);
    int e;
    dst[o++] = double(float16_t(a));
    dst[o++] = double(int64_t(s));
    dst[o++] = double(uint(abs(s)));
    dst[o++] = double(int16_t(s));
    dst[o++] = double(int64_t(i) * -77777777777l);
    dst[o++] = double(frexp(b, e));
    dst[o++] = double(e);
    dst[o++] = double(inversesqrt(abs(c)));
    dst[o++] = double(mod(a, b));
}
