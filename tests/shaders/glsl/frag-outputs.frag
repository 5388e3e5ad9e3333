#version 460
// Several targets, an integer one, a constant one, a uniform one, and depth.

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;
layout(location = 1) out uvec4 ids;
layout(location = 2) out vec2 fixed_pair;
layout(location = 3) out vec4 tinted;
layout(binding = 0) uniform Tint { vec4 tint; };

void main() {
    color = p;
    ids = uvec4(abs(p) * 200.0);
    fixed_pair = vec2(0.25, 1.0);
    tinted = tint * tint.w + 0.5;
    gl_FragDepth = p.z * p.w;
}
