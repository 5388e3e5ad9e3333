#version 460
// Stencil export.
#extension GL_ARB_shader_stencil_export : require

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;

void main() {
    color = p;
    gl_FragStencilRefARB = int(p.x * 9.0) & 255;
}
