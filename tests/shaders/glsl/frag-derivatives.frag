#version 460
// Coarse and fine derivatives, before and after a demotion.
#extension GL_EXT_demote_to_helper_invocation : require

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(dFdx(p.x * p.y), dFdyFine(p.y * p.z), dFdxFine(p.z * p.w), dFdyCoarse(p.w * p.x));
    if (p.x < p.y) demote;
    color += fwidth(color * p) + (helperInvocationEXT() ? 1.0 : 0.0);
}
