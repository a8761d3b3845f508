#version 450
// Planes at another size, with the filters and the treatment of edges that Pillow has.
#include "planes.glsl"

layout(push_constant) uniform Push {
    Planes resized; // Out.
    Planes source;
    vec2 corner; // Where the first pixel starts in the source.
    // How much of the source a pixel covers. The first part has so few bits that it multiplies a
    // place exactly, since one float would hold a far pixel's centre too roughly.
    vec2 rough_scale, rest_of_scale;
    bool is_bicubic; // Or else bilinear.
} push;

float weight_at(float distance) {
    float x = abs(distance);
    if (!push.is_bicubic) return max(1 - x, 0);
    return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
}

void main() {
    if (is_past_the_row(push.resized)) return;
    int plane = own_plane(push.resized);
    ivec2 place = own_place(push.resized);
    precise vec2 far = (place + 0.5) * push.rough_scale;
    ivec2 origin = ivec2(far + push.corner);
    precise vec2 centre = ((far - origin) + push.corner) + (place + 0.5) * push.rest_of_scale;

    vec2 width = max(push.rough_scale + push.rest_of_scale, 1);
    vec2 reach = push.is_bicubic ? 2 * width : width;
    ivec2 first = max(ivec2(floor(centre - reach + 0.5)), -origin);
    ivec2 end = min(ivec2(floor(centre + reach + 0.5)), push.source.size - origin);
    float sum = 0, weights = 0;
    for (int y = first.y; y < end.y; y++) {
        float row_weight = weight_at((y + 0.5 - centre.y) / width.y);
        for (int x = first.x; x < end.x; x++) {
            float weight = row_weight * weight_at((x + 0.5 - centre.x) / width.x);
            sum += weight * read(push.source, plane, origin + ivec2(x, y));
            weights += weight;
        }
    }
    write(push.resized, plane, place, sum / weights);
}
