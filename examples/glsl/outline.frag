#version 460
// An antialiased shape from a distance field, with a second target that is the same for every pixel.

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
layout(location = 1) out vec4 material;
layout(binding = 0) uniform sampler2D field;
layout(binding = 1) uniform Style { vec4 fill, border, surface; float width; };

void main() {
    float d = texture(field, uv).r - 0.5;
    float edge = fwidth(d);
    float coverage = smoothstep(-edge, edge, d + width);
    if (coverage == 0.0) discard;
    color = mix(border, fill, smoothstep(-edge, edge, d)) * coverage;
    material = vec4(surface.rgb * surface.a, 1.0);
}
