#version 450
#extension GL_EXT_control_flow_attributes : require
// A shader of over 10,000 instructions, nearly all in one block: lights, each with a shadow sample and a hashed flicker.
const int LIGHTS = 120;
struct Light { mat4 view; vec4 position; vec4 colour; };
layout(set = 0, binding = 0) uniform Lights { Light lights[LIGHTS]; vec4 eye; uint frame; };
layout(set = 0, binding = 1) uniform sampler2D shadows;
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 0) out vec4 colour;

void main() {
    vec3 n = normalize(normal), v = normalize(eye.xyz - position), sum = vec3(0);
    uint hash = frame + uint(gl_FragCoord.x) * 73u + uint(gl_FragCoord.y) * 9277u;
    [[unroll]] for (int i = 0; i < LIGHTS; i++) {
        vec4 seen = lights[i].view * vec4(position, 1);
        vec3 to = lights[i].position.xyz - position, l = normalize(to), h = normalize(l + v);
        float lit = smoothstep(-0.1, 0.1, textureLod(shadows, seen.xy / seen.w * 0.5 + 0.5, 0).r - seen.z / seen.w);
        float fade = 1 / (1 + lights[i].position.w * dot(to, to));
        float gloss = pow(max(dot(n, h), 0), lights[i].colour.a);
        hash = (hash ^ hash >> 15) * 0x2c1b3c6du + uint(i);
        sum += lights[i].colour.rgb * (max(dot(n, l), 0) + gloss) * lit * fade * (0.75 + float(hash >> 24) / 1024);
    }
    colour = vec4(sum, 1);
}
