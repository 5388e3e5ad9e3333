#version 460
// A sharpening filter, exposure, a rational tone curve and a vignette.

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D scene;
layout(push_constant) uniform Settings { vec2 texel; float exposure, sharpness; };

vec3 at(float x, float y) { return texture(scene, uv + vec2(x, y) * texel).rgb; }

void main() {
    vec3 centre = at(0, 0);
    vec3 blurred = 0.25 * at(-1, 0) + 0.25 * at(1, 0) + 0.25 * at(0, -1) + 0.25 * at(0, 1);
    vec3 c = max(centre + (centre - blurred) * sharpness, 0.0) * exp2(exposure);
    c = (2.5 * c * c + 0.05 * c) / (2.4 * c * c + 0.6 * c + 0.15);
    float vignette = 16.0 * uv.x * uv.y * (1.0 - uv.x) * (1.0 - uv.y);
    color = vec4(c * (0.75 + 0.25 * vignette), 1.0);
}
