#version 460
// Attributes of several types, indices, and every built-in output.

layout(location = 0) in vec3 position;
layout(location = 1) in ivec2 cell;
layout(location = 2) in uint bits;
layout(location = 0) out vec3 shade;
layout(location = 1) flat out ivec4 ids;
layout(binding = 0) uniform Camera { mat4 view; vec4 plane; };

void main() {
    gl_Position = view * vec4(position, 1.0);
    gl_PointSize = position.z * 2.0;
    gl_ClipDistance[0] = dot(plane, gl_Position);
    shade = position * vec3(cell & 15, bits & 15u);
    ids = ivec4(gl_VertexIndex, gl_InstanceIndex, gl_BaseVertex + gl_DrawID, gl_BaseInstance);
}
