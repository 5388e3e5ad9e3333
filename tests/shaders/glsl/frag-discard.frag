#version 460
// Discards in a loop and in branches, with samples and a store after them.

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D t2D;
layout(binding = 1, rgba32f) writeonly uniform image2D record;

void main() {
    color = texture(t2D, p.xy);
    for (int k = 0; k < (int(abs(p.z) * 8.0) & 3); k++) {
        color += textureLod(t2D, color.xy, 0.0);
        if (color.w > 1.5) discard;
    }
    if (p.x > p.w) {
        if (color.x < 0.1) discard;
        imageStore(record, ivec2(gl_FragCoord.xy), color);
    }
}
