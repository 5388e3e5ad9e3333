#version 460
// 16-bit inputs and outputs.
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;
layout(location = 1) in f16vec3 q;
layout(location = 2) flat in int16_t n;
layout(location = 1) out f16vec4 factor;

void main() {
    color = p;
    factor = f16vec4(q * q.zxy + dFdx(q), n & 7s);
}
