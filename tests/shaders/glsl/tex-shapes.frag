#version 460
// A sample from every shape of texture.

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler1D t1D;
layout(binding = 1) uniform sampler2D t2D;
layout(binding = 2) uniform sampler3D t3D;
layout(binding = 3) uniform samplerCube tCube;
layout(binding = 4) uniform sampler1DArray t1DArray;
layout(binding = 5) uniform sampler2DArray t2DArray;
layout(binding = 6) uniform samplerCubeArray tCubeArray;

void main() {
    color = texture(t1D, p.x);
    color += texture(t2D, p.yx);
    color += texture(t3D, p.xyz);
    color += texture(tCube, p.zyx);
    color += texture(t1DArray, p.zw);
    color += texture(t2DArray, p.xyw);
    color += texture(tCubeArray, p);
}
