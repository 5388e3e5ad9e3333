#version 460
// Samples and varyings in half precision.
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;
layout(location = 1) in mediump vec2 q;
layout(binding = 0) uniform sampler2D image;

void main() {
    f16vec4 texel = f16vec4(texture(image, q));
    color = vec4(texel * f16vec4(p) + texel.wzyx);
}
