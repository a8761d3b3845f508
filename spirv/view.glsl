// From a point of an orbit to the canvas: the picture, transposed if that lays im along its rows.

// The point shown for z and the number c.
real2 projected(real2 z, real2 c) {
    real4 re = scene.shown_re, im = scene.shown_im;
    precise real2 shown = real2((re.x * z.x + re.y * z.y) + (re.z * c.x + re.w * c.y),
                                (im.x * z.x + im.y * z.y) + (im.z * c.x + im.w * c.y));
    return shown;
}

// The point shown, as an offset in the plane from the view's centre.
real2 from_center(real2 z, real2 c) {
    precise real2 offset = (PROJECTED ? projected(z, in_source(c)) : z) - scene.center;
    return offset;
}

// Column and row from the picture's centre; the pixel is their floor.
real2 place_of(real2 offset) {
    precise real2 place = offset * real2(scene.to_column.x, scene.to_row.y);
    if (!ALIGNED) place += offset.yx * real2(scene.to_column.y, scene.to_row.x);
    if (FOLDED) place.y = abs(place.y);
    if (ODD_SIDES) place += scene.bias;
    return place;
}

real2 on_canvas(real2 z, real2 c) { return place_of(from_center(z, c)); }

// Whether the canvas holds the point's mirror image in its place.
bool is_past_the_fold(real2 offset) {
    precise real row = offset.y * scene.to_row.y;
    return FOLDED && row < 0.0;
}

bool is_within(real2 place, real2 low, real2 high) {
    return all(bvec4(greaterThanEqual(place, low), lessThan(place, high)));
}

bool in_window(real2 place) { return is_within(place, scene.low, scene.high); }

// How far a point shown, or its mirror image, is from the centre.
real2 distances_from_center(real2 z) {
    real2 center = scene.center;
    if (MIRRORED) {
        z.y = abs(z.y);
        center.y = abs(center.y);
    }
    precise real2 offset = z - center;
    return abs(offset);
}

bool is_near_view(real2 z) { return all(lessThanEqual(distances_from_center(z), scene.view_reach)); }
