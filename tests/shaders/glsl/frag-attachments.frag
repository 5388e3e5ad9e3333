#version 460
// Input attachments.

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;
layout(input_attachment_index = 0, binding = 0) uniform subpassInput under;

void main() {
    color = mix(subpassLoad(under), p, p.w);
}
