#version 460
// The view and the shading rate.
#extension GL_EXT_multiview : require
#extension GL_EXT_fragment_shading_rate : require

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;

void main() {
    color = p * float(gl_ViewIndex & 3) + float(gl_ShadingRateEXT & 15);
}
