// Planes of floats, which is the form of everything between a film's counts and a picture's rows.
// Each kernel here has a twin in vkbrot/develop/, which gives the reasons for what both do.
#ifndef PLANES_GLSL
#define PLANES_GLSL
#include "../common.glsl"

const int MAX_LAYERS = 8;
const float TINY = 1e-30;

layout(buffer_reference, std430, buffer_reference_align = 4) buffer Floats { float at[]; };

struct Planes {
    Floats values; // By plane, row and column.
    ivec2 size;
};

int index_in(Planes planes, int plane, ivec2 place) {
    return (plane * planes.size.y + place.y) * planes.size.x + place.x;
}

float read(Planes planes, int plane, ivec2 place) {
    return planes.values.at[index_in(planes, plane, place)];
}

// For filters whose results near the edges fall in a margin that is thrown away.
float read_clamped(Planes planes, int plane, ivec2 place) {
    return read(planes, plane, clamp(place, ivec2(0), planes.size - 1));
}

vec3 read_color(Planes planes, ivec2 place) {
    return vec3(read(planes, 0, place), read(planes, 1, place), read(planes, 2, place));
}

void write(Planes planes, int plane, ivec2 place, float value) {
    planes.values.at[index_in(planes, plane, place)] = value;
}

void write_color(Planes planes, ivec2 place, vec3 color) {
    for (int channel = 0; channel < 3; channel++) write(planes, channel, place, color[channel]);
}

// Beyond their edges, the planes are mirrored again and again.
ivec2 reflected(Planes planes, ivec2 place) {
    ivec2 folded = max(place, -1 - place) % (2 * planes.size);
    return min(folded, 2 * planes.size - 1 - folded);
}

// A dispatch has a thread for each pixel of the planes that it writes. If it has one for each
// plane too, their rows follow one another.
ivec2 own_place(Planes planes) {
    return ivec2(gl_GlobalInvocationID.x, int(gl_GlobalInvocationID.y) % planes.size.y);
}

int own_plane(Planes planes) { return int(gl_GlobalInvocationID.y) / planes.size.y; }

bool is_past_the_row(Planes planes) { return int(gl_GlobalInvocationID.x) >= planes.size.x; }

float peak_of(vec3 color) { return max(color.r, max(color.g, color.b)); }

#endif
