#version 460
// Atomics on an image and a texel buffer.

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint src[]; };
layout(binding = 1) writeonly buffer Out { uint dst[]; };
layout(binding = 2, r32ui) uniform uimage2D plane;
layout(binding = 3, r32ui) uniform uimageBuffer texels;

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    uint a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    ivec2 p = ivec2(i & 7, i >> 3);
    dst[o++] = imageAtomicAdd(plane, p, a);
    dst[o++] = imageAtomicMin(plane, p, b);
    dst[o++] = imageAtomicMax(plane, p, c);
    dst[o++] = imageAtomicAnd(plane, p, a);
    dst[o++] = imageAtomicOr(plane, p, b);
    dst[o++] = imageAtomicXor(plane, p, c);
    dst[o++] = imageAtomicExchange(plane, p, a);
    dst[o++] = imageAtomicCompSwap(plane, p, a, b);
    dst[o++] = imageAtomicAdd(texels, int(i), c);
}
