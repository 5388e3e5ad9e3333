#version 460
// System values.

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;

void main() {
    color = gl_FragCoord * p;
    color += vec4(gl_FrontFacing ? 1.0 : -1.0, gl_PrimitiveID & 7, gl_Layer & 7, gl_HelperInvocation);
    color += vec4(gl_PointCoord, gl_ViewportIndex & 7, gl_SampleMaskIn[0] & 15);
}
