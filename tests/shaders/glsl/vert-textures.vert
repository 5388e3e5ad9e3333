#version 460
// Gradients without quads, and uniforms at a computed index on both sides of samples with scattered coordinates.

layout(location = 0) in vec4 position;
layout(location = 1) in uint bone;
layout(binding = 0) uniform Bones { vec4 bones[16]; };
layout(binding = 1) uniform sampler2D heights;
layout(location = 0) out vec4 slope;
layout(location = 1) out vec4 shade;

void main() {
    vec4 first = bones[bone & 7];
    float height = textureLod(heights, vec2(first.y, position.x), 0.0).x;
    float depth = textureLod(heights, vec2(position.w, first.x), 1.0).y;
    gl_Position = position * height + bones[bone & 7].wzyx;
    shade = bones[(bone & 7) + 8] * depth;
    slope = textureGrad(heights, position.xy, position.zw, first.zw);
}
