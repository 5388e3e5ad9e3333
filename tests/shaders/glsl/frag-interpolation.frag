#version 460
// Every interpolation qualifier and function.

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;
layout(location = 1) noperspective in vec2 linear;
layout(location = 2) centroid in vec2 inside;
layout(location = 3) flat in ivec2 whole;
layout(location = 4) noperspective centroid in float both;

void main() {
    color = vec4(linear, inside);
    color += vec4(whole & 7, both, 0.0);
    color += interpolateAtOffset(p, linear * 0.25);
    color += interpolateAtCentroid(p);
}
