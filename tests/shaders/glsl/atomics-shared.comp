#version 460
// Every 32-bit atomic on shared memory.

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint src[]; };
layout(binding = 1) writeonly buffer Out { uint dst[]; };
shared uint cells[64];
shared int signed_cells[64];

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    uint a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    uint l = gl_LocalInvocationIndex;
    cells[l] = c;
    signed_cells[l] = int(c);
    dst[o++] = atomicAdd(cells[l], a);
    dst[o++] = atomicMin(cells[l], b);
    dst[o++] = atomicMax(cells[l], c);
    dst[o++] = atomicAnd(cells[l], a);
    dst[o++] = atomicOr(cells[l], b);
    dst[o++] = atomicXor(cells[l], c);
    dst[o++] = atomicExchange(cells[l], a);
    dst[o++] = atomicCompSwap(cells[l], a, b);
    dst[o++] = uint(atomicMin(signed_cells[l], int(a)));
    dst[o++] = uint(atomicMax(signed_cells[l], int(b)));
    barrier();
    atomicAdd(cells[a & 3], b);
    barrier();
    dst[o++] = cells[l];
}
