#version 450
// From densities to linear light.
#include "planes.glsl"
#include "tone.glsl"

layout(push_constant) uniform Push {
    Planes light; // Out.
    Planes density;
    Planes gain, hue, glow; // The surroundings. Those that the tone has no use for have no size.
    Tone tone;
} push;

const vec3 LUMINANCE = vec3(0.2126, 0.7152, 0.0722);
const float TURN = 6.2831853, PURE = 0.45;

vec3 color_at(Floats values, int step, int stride) {
    return vec3(values.at[step], values.at[step + stride], values.at[step + 2 * stride]);
}

vec3 look_up(Table table, float x) {
    int step = clamp((floatBitsToInt(x) >> table.shift) - table.first, 0, table.steps - 1);
    return color_at(table.values, step, table.channels == 3 ? table.steps : 0);
}

int step_in_a_row(Palette palette, float hue) {
    return int(clamp((hue - palette.least_hue) * palette.steps_per_hue, 0, palette.steps - 1));
}

int step_on_a_wheel(Palette palette, vec2 hue) {
    float angle = length(hue) > 1e-9 ? atan(hue.y, hue.x) : 0;
    return int((angle / TURN + 1) * palette.steps) % palette.steps;
}

vec3 by_palette(ivec2 place, float gain) {
    Palette palette = push.tone.palette;
    bool is_round = push.tone.is_round;
    vec3 sums = mixed(push.tone, push.density, place);
    vec3 nearby = vec3(1, read(push.hue, 0, place), is_round ? read(push.hue, 1, place) : 0);
    vec3 with_nearby = sums + palette.trust * nearby;
    vec2 hue = with_nearby.yz / with_nearby.x;
    int step = is_round ? step_on_a_wheel(palette, hue) : step_in_a_row(palette, hue.x);
    vec3 deep = color_at(palette.deep, step, palette.steps);
    vec3 paling = color_at(palette.paling, step, palette.steps);
    if (is_round) {
        float nearness = max(1 - length(hue) / PURE, 0), impurity = nearness * nearness;
        deep = mix(deep, palette.pale, impurity);
        paling *= 1 - impurity;
    }
    float given = look_up(push.tone.layers[0].curve, level_of(push.tone, sums[0]) * gain)[0];
    if (push.tone.is_inked) return mix(deep + paling, vec3(1), given) * push.tone.paper;
    return (deep + paling * min(given * given, 1)) * given + push.tone.paper;
}

vec3 by_layer(ivec2 place, float gain) {
    vec3 light = push.tone.paper;
    float sum = 0;
    for (int n = 0; n < push.tone.layer_count; n++) {
        Layer layer = push.tone.layers[n];
        precise float level = (read(push.density, n, place) - layer.black) * layer.scale * gain;
        vec3 given = look_up(layer.curve, level);
        light = push.tone.is_inked ? light * mix(layer.tint, vec3(1), given) : light + layer.tint * given;
        sum += given[0];
    }
    if (push.tone.colormap.channels == 0) return light;
    return look_up(push.tone.colormap, sum / push.tone.layer_count);
}

void main() {
    if (is_past_the_row(push.light)) return;
    ivec2 place = own_place(push.light);
    float gain = push.gain.size.x != 0 ? read(push.gain, 0, place) : 1;
    vec3 light = push.tone.palette.steps != 0 ? by_palette(place, gain) : by_layer(place, gain);
    float saturation = push.tone.saturation;
    light = max(light * saturation + dot(LUMINANCE, light) * (1 - saturation), 0);
    if (push.glow.size.x != 0) {
        vec3 glow = read_color(push.glow, place);
        light = max(light + (push.tone.is_inked ? glow * light : glow), 0);
    }
    write_color(push.light, place, light);
}
