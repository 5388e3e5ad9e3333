#version 460
// Bit fields, counts and scans.

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint src[]; };
layout(binding = 1) writeonly buffer Out { uint dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    uint a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    dst[o++] = uint(bitCount(a));
    dst[o++] = uint(findLSB(a));
    dst[o++] = uint(findMSB(b));
    dst[o++] = uint(findMSB(int(c)));
    dst[o++] = uint(bitfieldReverse(a));
    dst[o++] = uint(bitfieldExtract(a, int(b & 15), int(c & 15)));
    dst[o++] = uint(bitfieldExtract(int(a), int(b & 15), int(c & 15)));
    dst[o++] = uint(bitfieldInsert(a, b, int(c & 15), int(c >> 28)));
    dst[o++] = uint((a & b) | (~a & c));
    dst[o++] = uint((a << 7) | (a >> 25));
    dst[o++] = uint((a >> 8) & 255);
    dst[o++] = uint(int(b << 8) >> 24);
    dst[o++] = uint((a & 0xffffff) * (b & 0xffffff) + c);
    dst[o++] = uint((a & (1u << (b & 31))) != 0);
    dst[o++] = uint((a < b) != (b < c));
    dst[o++] = uint(a > b && b > c || a == 7);
}
