#version 450
// A narrow Gaussian blur, with the planes mirrored at their edges.
#include "planes.glsl"

layout(push_constant) uniform Push {
    Planes blurred; // Out.
    Planes source;
    int reach;
    float weights[8]; // By distance.
} push;

void main() {
    if (is_past_the_row(push.blurred)) return;
    int plane = own_plane(push.blurred);
    ivec2 place = own_place(push.blurred);
    float sum = 0;
    for (int y = -push.reach; y <= push.reach; y++) {
        for (int x = -push.reach; x <= push.reach; x++) {
            float value = read(push.source, plane, reflected(push.source, place + ivec2(x, y)));
            sum += push.weights[abs(x)] * push.weights[abs(y)] * value;
        }
    }
    write(push.blurred, plane, place, sum);
}
