#version 460
// Textures and buffers chosen by each lane.
#extension GL_EXT_nonuniform_qualifier : require

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;
layout(location = 1) flat in int which;
layout(binding = 0) uniform sampler2D textures[8];
layout(binding = 1) readonly buffer Tint { vec4 tint; } tints[8];

void main() {
    int k = (which + int(gl_FragCoord.x)) & 7;
    color = textureLod(textures[nonuniformEXT(k)], p.xy, 0.0) * tints[nonuniformEXT(k)].tint;
}
