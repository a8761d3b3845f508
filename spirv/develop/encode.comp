#version 450
// From light to a part of a picture's rows: linear floats, 16-bit sRGB, or that dithered to 8 bits.
// Each thread makes one word, since not every device can store less.
#include "planes.glsl"

layout(push_constant) uniform Push {
    Words rows; // Out, by row, column and channel. Each row starts on a word.
    Planes light;
    Words dither;
    ivec2 corner_in_light, corner_in_dither;
    int direction; // -1 for a mirror image, whose corner is on the right.
    int width, bits, words_in_a_row;
    bool can_pass_white;
} push;

const float KNEE = 0.5, BLEACH = 0.25;
const int DITHER_SIDE = 256;

vec3 rolled_off(vec3 light) {
    float peak = max(peak_of(light), TINY), excess = max(peak - KNEE, 0);
    float brightness = min(peak, KNEE) + excess / (1 + excess / (1 - KNEE));
    float kept = brightness / (1 + BLEACH * excess * excess / (peak + 1));
    return light * (kept / peak) + (brightness - kept);
}

uint srgb(float light) {
    light = clamp(light, 0, 1);
    float value = light < 0.0031308 ? light * 12.92 : 1.055 * pow(light, 1 / 2.4) - 0.055;
    return min(uint(value * 65535 + 0.5), 65535);
}

uint value_at(ivec2 place, int channel) {
    vec3 light = read_color(push.light, push.corner_in_light + place * ivec2(push.direction, 1));
    if (push.bits == 32) return floatBitsToUint(light[channel]);
    uint value = srgb((push.can_pass_white ? rolled_off(light) : light)[channel]);
    if (push.bits == 16) return value;
    ivec2 in_dither = (push.corner_in_dither + place) % DITHER_SIDE;
    return (value + push.dither.at[in_dither.y * DITHER_SIDE + in_dither.x]) / 257;
}

void main() {
    ivec2 own = ivec2(gl_GlobalInvocationID.xy);
    if (own.x >= push.words_in_a_row) return;
    int values_in_a_word = 32 / push.bits;
    uint word = 0;
    for (int n = 0; n < values_in_a_word; n++) {
        int number = own.x * values_in_a_word + n;
        ivec2 place = ivec2(min(number / 3, push.width - 1), own.y);
        word |= value_at(place, number % 3) << (n * push.bits);
    }
    push.rows.at[own.y * push.words_in_a_row + own.x] = word;
}
