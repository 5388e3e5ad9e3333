#version 460
// Nested uniform and divergent branches, a switch and an early return.

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint src[]; };
layout(binding = 1) writeonly buffer Out { uint dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    uint a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    uint r = a;
    if (src[0] > src[1]) {
        if (a > b) r = src[b & 255]; else dst[o + 1] = c;
    } else if ((a & 4) != 0) {
        r = src[c & 255] * b;
    }
    switch (b & 7) {
        case 0: r += src[r & 63]; break;
        case 1: dst[o + 2] = r;
        case 2: r ^= c; break;
        case 5: return;
        default: r = r * 3 + 1;
    }
    dst[o] = r;
}
