#version 460
// Shading for each sample.

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;
layout(location = 1) sample in vec2 own;

void main() {
    color = vec4(own, gl_SamplePosition);
    color += interpolateAtSample(p, gl_SampleID ^ 1);
    gl_SampleMask[0] = gl_SampleMaskIn[0] & (p.x > 0.5 ? 5 : 15);
}
