#version 460
// Float atomics.
// Targets: navi21
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_shader_atomic_float2 : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { float src[]; };
layout(binding = 1) writeonly buffer Out { float dst[]; };
layout(binding = 2) buffer Cells { float cells[]; };
shared float own[64];

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    float a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    dst[o++] = atomicExchange(cells[i], a);
    dst[o++] = atomicMin(cells[i], b);
    dst[o++] = atomicMax(cells[i], c);
    own[i & 63] = a;
    dst[o++] = atomicAdd(own[i & 63], b);
    dst[o++] = atomicMax(own[i & 63], c);
}
