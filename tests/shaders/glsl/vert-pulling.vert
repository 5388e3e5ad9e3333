#version 460
// A vertex shader with no attributes, which loops over a buffer and samples a texture.

layout(location = 0) out vec2 uv;
layout(binding = 0) readonly buffer Points { vec4 points[]; };
layout(binding = 1) uniform sampler2D height;

void main() {
    vec4 sum = vec4(0.0);
    for (int k = 0; k <= (gl_VertexIndex & 3); k++) sum += points[(gl_VertexIndex + k) & 255];
    uv = sum.xy;
    gl_Position = vec4(sum.xy, textureLod(height, uv, 0.0).x, 1.0);
}
