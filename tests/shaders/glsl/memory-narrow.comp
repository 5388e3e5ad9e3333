#version 460
// 16-bit uniforms and private arrays.
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint src[]; };
layout(binding = 1) writeonly buffer Out { uint dst[]; };
layout(binding = 2) uniform Table { u16vec4 table[8]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    uint a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    uint16_t small[5] = {uint16_t(a), uint16_t(b), uint16_t(c), 7us, 9us};
    small[a % 5] += 1us;
    dst[o++] = uint(table[b & 7].z);
    dst[o++] = uint(table[2].w);
    dst[o++] = uint(small[c % 5]);
}
