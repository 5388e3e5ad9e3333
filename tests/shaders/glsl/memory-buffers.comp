#version 460
// Buffer loads and stores of every size, push constants and uniform arrays.
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uvec4 src[]; };
layout(binding = 1) writeonly buffer Out { uvec4 dst[]; };
layout(binding = 2) buffer Bytes { uint8_t bytes[]; };
layout(binding = 3) buffer Shorts { u16vec3 shorts[]; };
layout(binding = 4) uniform Table { uvec4 table[16]; };
layout(push_constant) uniform Push { uvec4 scale; uint index; uint list[8]; } push;

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    uvec4 a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    bytes[i] = uint8_t(a.x) + bytes[i];
    shorts[i] = shorts[i].yzx + u16vec3(b.xyz);
    dst[o++] = a + table[b.x & 15];
    dst[o++] = table[push.index & 15] * push.scale;
    dst[o++] = uvec4(push.list[src[0].x & 7], bytes.length(), b.zw);
}
