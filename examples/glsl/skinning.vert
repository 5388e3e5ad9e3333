#version 460
// A vertex moved by two bones.

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in uvec2 bone;
layout(location = 3) in float weight;
layout(location = 0) out vec3 world_normal;
layout(binding = 0) uniform Pose { mat4 projection, view, bones[32]; };

void main() {
    mat4 skin = bones[bone.x & 31] * weight + bones[bone.y & 31] * (1.0 - weight);
    world_normal = normalize(mat3(skin) * normal);
    gl_Position = projection * view * skin * vec4(position, 1.0);
}
