// The binomial blur of a grey picture whose edge pixels repeat outwards.
kernel void gaussian_blur_5x5_buffer(device const float* picture, device float* result,
                                     constant uint& width, constant uint& height,
                                     uint2 pixel [[thread_position_in_grid]]) {
    if (any(pixel >= uint2(width, height))) return;
    const float sixteenths[3] = {6, 4, 1};
    float total = 0;
    for (int y = -2; y <= 2; ++y) {
        for (int x = -2; x <= 2; ++x) {
            int2 near = clamp(int2(pixel) + int2(x, y), int2(0), int2(width - 1, height - 1));
            total += picture[near.y * width + near.x] * sixteenths[abs(x)] * sixteenths[abs(y)];
        }
    }
    result[pixel.y * width + pixel.x] = total / 256;
}

// The same for a texture, over three pixels.
kernel void gaussian_blur_3x3(texture2d<float, access::read> picture,
                              texture2d<float, access::write> result,
                              uint2 pixel [[thread_position_in_grid]]) {
    int2 last = int2(picture.get_width() - 1, picture.get_height() - 1);
    if (any(int2(pixel) > last)) return;
    float4 total = 0;
    for (int y = -1; y <= 1; ++y) {
        for (int x = -1; x <= 1; ++x) {
            uint2 near = uint2(clamp(int2(pixel) + int2(x, y), int2(0), last));
            total += picture.read(near) * float((2 - abs(x)) * (2 - abs(y)));
        }
    }
    result.write(total / 16, pixel);
}
