#version 450
// Denoising's first step: takes a block and its margin apart into bands, with a mean of about 1.
#include "planes.glsl"

layout(push_constant) uniform Push {
    Planes bands; // Out, by layer.
    Planes layers;
    ivec2 corner; // Of the bands, in the layers.
    float over_unit;
    bool has_specks;
    int inner[MAX_LAYERS]; // The layer that each band leaves out, or -1.
} push;

const float SPECK = 1.5, SPECK_STEEPNESS = 256;

float band_at(int layer, ivec2 place) {
    place = reflected(push.layers, push.corner + place);
    precise float own = read(push.layers, layer, place) * push.over_unit;
    if (push.inner[layer] < 0) return own;
    // Unfused, so that a band with no points is exactly 0.
    precise float band = own - read(push.layers, push.inner[layer], place) * push.over_unit;
    return max(band, 0);
}

float without_speck(int layer, ivec2 place, float own) {
    float first = 0, second = 0;
    for (int n = 0; n < 9; n++) {
        if (n == 4) continue;
        float neighbour = band_at(layer, place + ivec2(n % 3, n / 3) - 1);
        second = max(second, min(first, neighbour));
        first = max(first, neighbour);
    }
    float excess = own - SPECK * second;
    return excess > 0 ? max(own - SPECK_STEEPNESS * excess, second) : own;
}

void main() {
    if (is_past_the_row(push.bands)) return;
    int layer = own_plane(push.bands);
    ivec2 place = own_place(push.bands);
    float own = band_at(layer, place);
    write(push.bands, layer, place, push.has_specks ? without_speck(layer, place, own) : own);
}
