#version 460
// 32-bit integer arithmetic, with division and carries.

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { int src[]; };
layout(binding = 1) writeonly buffer Out { int dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    int a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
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
    dst[o++] = int(a / (b | 1));
    dst[o++] = int(uint(a) % uint(c | 1));
    uint high, low;
    int signed_high, signed_low;
    umulExtended(uint(a), uint(b), high, low);
    imulExtended(a, c, signed_high, signed_low);
    dst[o++] = int(high);
    dst[o++] = signed_high;
    dst[o++] = int(uaddCarry(uint(a), uint(b), low) ^ low);
    dst[o++] = int(usubBorrow(uint(a), uint(c), low) ^ low);
}
