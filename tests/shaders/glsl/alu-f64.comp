#version 460
// Double-precision arithmetic.
// Targets: navi21 vega10

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { double src[]; };
layout(binding = 1) writeonly buffer Out { double dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    double a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    dst[o++] = a + b;
    dst[o++] = a - c;
    dst[o++] = a * b;
    dst[o++] = fma(a, b, c);
    dst[o++] = -abs(a);
    dst[o++] = min(a, b);
    dst[o++] = max(max(a, b), c);
    dst[o++] = clamp(a, double(0), double(1));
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
    dst[o++] = double(float(a));
    dst[o++] = double(int(clamp(b, -1e6, 1e6)));
    dst[o++] = double(i);
    dst[o++] = ldexp(a, int(i & 7));
}
