#version 460
// Mesa computes the position in the registers of its input, and passes the coordinates on with no instruction.
// Targets: a750

layout(location = 0) in vec3 corner;
layout(location = 1) in vec2 coordinates;
layout(location = 0) out vec2 place;

void main() {
    gl_Position = vec4(corner.x, -corner.y, (corner.z + 2.0) * 0.5, 1.0);
    place = coordinates;
}
