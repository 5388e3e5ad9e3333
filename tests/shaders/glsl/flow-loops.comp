#version 460
// Nested loops with divergent breaks and continues, and a uniform value that leaves one.

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint src[]; };
layout(binding = 1) writeonly buffer Out { uint dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    uint a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    uint sum = 0, k = 0;
    bool odd = false;
    for (; k < (src[0] & 7) + 2; k++) {
        uint v = src[k + (a & 31)];
        if ((v & 3) == 0) continue;
        for (uint j = 0; j < (b & 7); j++) {
            sum += src[j + k] ^ v;
            if ((sum & 15) == 3) break;
            uint t = a; a = c; c = t;
        }
        odd = odd != ((v & 4) != 0);
        if ((v & 24) == 8) break;
    }
    dst[o++] = sum;
    dst[o++] = k;
    dst[o++] = a - c;
    dst[o++] = uint(odd);
}
