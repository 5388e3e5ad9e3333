#version 460
// Two point lights with Blinn-Phong highlights on a normal-mapped surface, in fog.

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec3 tangent;
layout(location = 3) in vec2 uv;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D albedo_map;
layout(binding = 1) uniform sampler2D normal_map;
layout(binding = 2) uniform Scene { vec4 eye, fog, light_position[2], light_color[2]; };

void main() {
    vec4 albedo = texture(albedo_map, uv);
    vec3 bump = texture(normal_map, uv).xyz * 2.0 - 1.0;
    vec3 n = normalize(mat3(tangent, cross(normal, tangent), normal) * bump);
    vec3 to_eye = normalize(eye.xyz - position);
    vec3 lit = 0.05 * albedo.rgb;
    for (int i = 0; i < 2; i++) {
        vec3 to_light = light_position[i].xyz - position;
        vec3 l = normalize(to_light);
        float diffuse = max(dot(n, l), 0.0);
        float specular = pow(max(dot(n, normalize(l + to_eye)), 0.0), 32.0);
        lit += light_color[i].rgb * (albedo.rgb * diffuse + specular) / (1.0 + dot(to_light, to_light));
    }
    color = vec4(mix(fog.rgb, lit, exp(-fog.w * distance(eye.xyz, position))), albedo.a);
}
