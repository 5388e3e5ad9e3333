#version 460
// Barycentrics, and inputs at each vertex.
// Targets: navi21
#extension GL_EXT_fragment_shader_barycentric : require

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;
layout(location = 1) pervertexEXT in float corner[3];

void main() {
    color = p * (corner[0] * gl_BaryCoordEXT.x + corner[1] * gl_BaryCoordEXT.y + corner[2] * gl_BaryCoordEXT.z);
}
