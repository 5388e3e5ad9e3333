#version 460
// Two sources for blending.

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;
layout(location = 0, index = 1) out vec4 factor;

void main() {
    color = p * p.w;
    factor = 1.0 - p.wzyx;
}
