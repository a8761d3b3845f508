// From a point of an orbit to the canvas: the picture, transposed if that lays im along its rows.

real2 conjugate(real2 z) { return real2(z.x, -z.y); }

// The point shown, as an offset in the plane from the view's centre.
real2 from_center(real2 z, real2 c) {
    precise real2 shown = z;
    if (PROJECTED) {
        real4 re = frame.shown_re, im = frame.shown_im;
        shown.x = (re.x * z.x + re.y * z.y) + (re.z * c.x + re.w * c.y);
        shown.y = (im.x * z.x + im.y * z.y) + (im.z * c.x + im.w * c.y);
    }
    precise real2 offset = shown - frame.center;
    return offset;
}

// Column and row from the picture's centre; the pixel is their floor.
real2 on_canvas(real2 z, real2 c) {
    real2 offset = from_center(z, c);
    precise real2 place = offset * real2(frame.to_column.x, frame.to_row.y);
    if (!ALIGNED) place += offset.yx * real2(frame.to_column.y, frame.to_row.x);
    if (FOLDED) place.y = abs(place.y);
    place += frame.bias;
    return place;
}

bool in_window(real2 place, real margin) {
    return all(greaterThanEqual(place, frame.low - margin)) && all(lessThan(place, frame.high + margin));
}
