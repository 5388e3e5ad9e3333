#version 450
// Coordinates that are computed for whole quads before a divergent branch, and copied as a pair.
layout(binding = 0) uniform sampler2D picture;
layout(location = 0) in vec3 tint;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 place;
layout(location = 0) out vec4 colour;

void main() {
    if (max(tint.r, max(tint.g, tint.b)) >= 0.75)
        colour = vec4(texture(picture, place).rgb, 1);
    else
        colour = vec4(tint * max(normalize(normal).z, 0), 0.5);
}
