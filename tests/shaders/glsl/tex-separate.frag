#version 460
// Separate images and samplers from arrays, at a uniform index.

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform texture2D images[4];
layout(binding = 1) uniform sampler filters[2];
layout(push_constant) uniform Push { uint which; };

void main() {
    color = texture(sampler2D(images[which & 3], filters[which >> 31]), p.xy);
}
