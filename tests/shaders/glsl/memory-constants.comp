#version 460
// Constant tables, read at uniform and divergent indices.

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint src[]; };
layout(binding = 1) writeonly buffer Out { uint dst[]; };
const uint primes[24] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71, 73, 79, 83, 1009};
const vec2 corners[6] = {{0.5, 1}, {2, 3.5}, {4, 0.25}, {6, 7}, {1.5, 9}, {3, 11}};

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    uint a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    dst[o++] = primes[a % 24];
    dst[o++] = primes[src[0] % 24];
    dst[o++] = uint(corners[b % 6].x * 8.0 + corners[c % 6].y);
}
