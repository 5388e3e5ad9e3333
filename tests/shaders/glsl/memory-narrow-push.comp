#version 460
// 8- and 16-bit push constants.
// Targets: navi21 vega10
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint src[]; };
layout(binding = 1) writeonly buffer Out { uint dst[]; };
layout(push_constant) uniform Push { uint8_t unused, byte; u16vec2 pair; } push;

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    uint a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    dst[o++] = uint(push.byte + a);
    dst[o++] = uint(push.pair.y * b);
}
