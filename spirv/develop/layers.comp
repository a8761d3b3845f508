#version 450
// Denoising's last step: adds a block's clean bands up to layers again, without the margin.
#include "planes.glsl"

layout(push_constant) uniform Push {
    Planes clean; // Out.
    Planes raw, bands;
    ivec2 corner_in_clean, corner_in_raw; // Of the block.
    int margin;
    float unit;
    uint parts[MAX_LAYERS]; // A bit for each band of a layer. One with none stays raw.
} push;

void main() {
    Planes block = Planes(push.bands.values, push.bands.size - 2 * push.margin);
    if (is_past_the_row(block)) return;
    int layer = own_plane(block);
    ivec2 place = own_place(block);
    float sum = 0;
    for (uint parts = push.parts[layer]; parts != 0; parts &= parts - 1) {
        sum += read(push.bands, findLSB(parts), place + push.margin);
    }
    float raw = read(push.raw, layer, push.corner_in_raw + place);
    write(push.clean, layer, push.corner_in_clean + place, push.parts[layer] != 0 ? sum * push.unit : raw);
}
