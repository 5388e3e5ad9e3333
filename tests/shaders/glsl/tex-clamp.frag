#version 460
// A lower bound on the level. The coordinates are computed, since Turnip drops the bound from a prefetch.
#extension GL_ARB_sparse_texture_clamp : require

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D t2D;

void main() {
    color = textureClampARB(t2D, p.xy * p.w, p.z);
    color += textureGradClampARB(t2D, p.xy, p.zw, p.wz, p.x);
}
