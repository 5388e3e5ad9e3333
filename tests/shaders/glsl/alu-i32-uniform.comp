#version 460
// Integer arithmetic on values that every lane shares.

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { int src[]; };
layout(binding = 1) writeonly buffer Out { int dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    int a = src[0], b = src[1], c = src[2];
    dst[o++] = int(a + b);
    dst[o++] = int(a - c);
    dst[o++] = int(a * b);
    dst[o++] = int(a * b + c);
    dst[o++] = int(-a);
    dst[o++] = int(abs(b));
    dst[o++] = int(sign(c));
    dst[o++] = int(min(a, b));
    dst[o++] = int(max(a, c));
    dst[o++] = int(min(uint(a), uint(b)));
    dst[o++] = int(max(uint(a), uint(c)));
    dst[o++] = int(a & b);
    dst[o++] = int(a | ~b);
    dst[o++] = int(a ^ c);
    dst[o++] = int(a << (b & int(31)));
    dst[o++] = int(a >> (b & int(31)));
    dst[o++] = int(uint(a) >> (c & int(31)));
    dst[o++] = int(a < b ? b : c);
    dst[o++] = int(uint(a) >= uint(c) ? a : b);
    dst[o++] = int(a == b ? a : c);
    dst[o++] = int(a != c);
    dst[o++] = int(a / int(7));
    dst[o++] = int(uint(b) % uint(10));
    dst[o++] = int((a << 2) + b);
    dst[o++] = int(bitCount(a));
    dst[o++] = int(findMSB(b));
    dst[o++] = int(findLSB(c));
    dst[o++] = int(bitfieldReverse(a));
    dst[o++] = int(bitfieldExtract(a, b & 15, c & 15));
    dst[o++] = int(uint(a) / uint(b | 1));
}
