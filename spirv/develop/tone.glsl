// A scene's tone. Its curves and colours come as tables, so only the host knows their formulas.

// A function that is looked up by the leading bits of a float.
struct Table {
    Floats values; // By channel, then step.
    int first, steps, shift;
    int channels; // 1 or 3, or 0 for no table.
};

struct Layer {
    Table curve; // With a palette, the first layer's is that of the mix.
    vec3 tint;
    float black, scale;     // For its own curve.
    float weight;           // In the mix,
    vec2 position;          // and its place in a row or on a circle.
};

struct Palette {
    Floats deep, paling; // By channel, then step: dim light's colour, and what bright light adds.
    int steps;           // With none, there is no palette.
    float trust;
    float least_hue, steps_per_hue; // Of a row.
    vec3 pale;                      // Of a wheel.
};

layout(buffer_reference, std430, buffer_reference_align = 16) buffer Tone {
    int layer_count;
    float black; // Of the mix.
    bool has_lone_layer, is_round, is_inked;
    vec3 paper;
    float saturation;
    Table colormap;
    Palette palette;
    Layer layers[MAX_LAYERS];
};

// The layers' total, and that times their mean position.
vec3 mixed(Tone tone, Planes density, ivec2 place) {
    vec3 sums = vec3(0);
    for (int n = 0; n < tone.layer_count; n++) {
        float part = read(density, n, place) * tone.layers[n].weight;
        sums += part * vec3(1, tone.has_lone_layer ? vec2(part / (1 + part), 0) : tone.layers[n].position);
    }
    return sums;
}

float level_of(Tone tone, float total) { return max(total - tone.black, 0); }
