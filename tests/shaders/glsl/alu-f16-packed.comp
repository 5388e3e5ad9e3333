#version 460
// Half-precision arithmetic on pairs.
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { f16vec2 src[]; };
layout(binding = 1) writeonly buffer Out { f16vec2 dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    f16vec2 a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    dst[o++] = a + b;
    dst[o++] = a * c.yx;
    dst[o++] = fma(a, -b, c);
    dst[o++] = min(a, b);
    dst[o++] = max(a.xx, c);
    dst[o++] = clamp(a * b, 0.0hf, 1.0hf);
    dst[o++] = abs(a) - b;
    dst[o++] = f16vec2(dot(a, b), c.x);
    dst[o++] = floor(c);
}
