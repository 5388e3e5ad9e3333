#version 460
// Half-precision arithmetic.
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { float16_t src[]; };
layout(binding = 1) writeonly buffer Out { float16_t dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    float16_t a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    dst[o++] = a + b;
    dst[o++] = a - c;
    dst[o++] = a * b;
    dst[o++] = fma(a, b, c);
    dst[o++] = -abs(a);
    dst[o++] = min(a, b);
    dst[o++] = max(max(a, b), c);
    dst[o++] = clamp(a, float16_t(0), float16_t(1));
    dst[o++] = sign(a);
    dst[o++] = floor(a);
    dst[o++] = ceil(b);
    dst[o++] = trunc(c);
    dst[o++] = roundEven(a);
    dst[o++] = fract(b);
    dst[o++] = mix(a, b, c);
    dst[o++] = step(a, b);
    dst[o++] = a < b ? b : c;
    dst[o++] = a >= c ? a : b;
    dst[o++] = a == b ? a : c;
    dst[o++] = !(a < c) ? b : c;
    dst[o++] = isnan(a) ? b : c;
    dst[o++] = isinf(b) ? a : c;
    dst[o++] = a / b;
    dst[o++] = sqrt(abs(a));
    dst[o++] = inversesqrt(abs(b));
    dst[o++] = exp2(c);
    dst[o++] = log2(abs(a));
    dst[o++] = sin(b);
    dst[o++] = cos(c);
    dst[o++] = pow(abs(a), b);
}
