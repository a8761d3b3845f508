#version 450
// Takes the noise out of one band, and works out how the next band's detail differs from what this
// one leads us to expect. That is the next band's surprise, whose energy needs a dispatch of its own.
#include "planes.glsl"

const int SCALES = 3;

layout(push_constant) uniform Push {
    Planes bands;          // The layers' bands, and then again after each scale's smoothing.
    Planes surprises;      // This band's, by scale.
    Planes next_surprises; // Out.
    int layers;
    int layer, next_layer; // Before the first band and after the last, one of them is -1.
    float noises[SCALES];  // The energy that is put down to noise, over the density.
    int spacings[SCALES];  // Of the pixels over which energy is summed.
} push;

float band_at(int layer, int scale, ivec2 place) {
    return read(push.bands, scale * push.layers + layer, place);
}

float energy_round(int scale, ivec2 place) {
    float energy = 0;
    for (int y = -3; y <= 3; y++) {
        for (int x = -3; x <= 3; x++) {
            ivec2 near = place + push.spacings[scale] * ivec2(x, y);
            float surprise = read_clamped(push.surprises, scale, near);
            energy += (4 - abs(x)) * (4 - abs(y)) * surprise * surprise;
        }
    }
    return energy;
}

void main() {
    if (is_past_the_row(push.bands)) return;
    ivec2 place = own_place(push.bands);
    float all_removed = 0;
    for (int scale = 0; scale < SCALES; scale++) {
        float contrast = 0;
        if (push.layer >= 0) {
            float density = band_at(push.layer, scale + 1, place);
            float detail = band_at(push.layer, scale, place) - density;
            float noise = density * push.noises[scale];
            float doubt = noise / max(energy_round(scale, place) + TINY, noise);
            float removed = doubt * read(push.surprises, scale, place);
            contrast = (detail - removed * (2 - doubt)) / (density + TINY);
            all_removed += removed;
        }
        if (push.next_layer >= 0) {
            float density = band_at(push.next_layer, scale + 1, place);
            float detail = band_at(push.next_layer, scale, place) - density;
            write(push.next_surprises, scale, place, detail - density * contrast);
        }
    }
    if (push.layer >= 0) {
        write(push.bands, push.layer, place, max(band_at(push.layer, 0, place) - all_removed, 0));
    }
}
