#version 460
// Every 32-bit atomic on a buffer, and one that all lanes contend for.

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint src[]; };
layout(binding = 1) writeonly buffer Out { uint dst[]; };
layout(binding = 2) buffer Cells { uint total; uint cells[]; };
layout(binding = 3) buffer Signed { int signed_cells[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    uint a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    dst[o++] = atomicAdd(cells[i], a);
    dst[o++] = atomicMin(cells[i], b);
    dst[o++] = atomicMax(cells[i], c);
    dst[o++] = atomicAnd(cells[i], a);
    dst[o++] = atomicOr(cells[i], b);
    dst[o++] = atomicXor(cells[i], c);
    dst[o++] = atomicExchange(cells[i], a);
    dst[o++] = atomicCompSwap(cells[i], a, b);
    dst[o++] = uint(atomicMin(signed_cells[i], int(a)));
    dst[o++] = uint(atomicMax(signed_cells[i], int(b)));
    atomicAdd(total, c);
}
