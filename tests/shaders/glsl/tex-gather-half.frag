#version 460
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
// A gather of halves in the last registers of a small shader, and a mantissa that is scaled and clamped.
// Targets: navi21 vega10

layout(binding = 0) uniform sampler2D image;
layout(location = 0) in vec4 uv;
layout(location = 0) out f16vec4 gathered;
layout(location = 1) out vec2 rest;

void main() {
    int exponent;
    rest = vec2(clamp(frexp(uv.z, exponent), 0.0, 1.0), 2.0 * frexp(uv.w, exponent));
    gathered = f16vec4(textureGather(image, uv.xy, 1));
}
