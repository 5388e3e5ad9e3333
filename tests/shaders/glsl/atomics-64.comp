#version 460
// 64-bit atomics on a buffer.
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_atomic_int64 : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint64_t src[]; };
layout(binding = 1) writeonly buffer Out { uint64_t dst[]; };
layout(binding = 2) buffer Cells { uint64_t cells[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    uint64_t a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    dst[o++] = atomicAdd(cells[i], a);
    dst[o++] = atomicMax(cells[i], b);
    dst[o++] = atomicExchange(cells[i], c);
    dst[o++] = atomicCompSwap(cells[i], c, a);
}
