// The product of two row-major matrices of INPUT, carried out in WORKING.
//
// A threadgroup computes a tile of ROWS by 2 * THREADS elements. Each thread keeps two of its
// columns in registers, so that it uses what it reads from `a` twice, and from `b` ROWS times.

#include <metal_stdlib>
using namespace metal;

constant constexpr uint THREADS = 32;
constant constexpr uint ROWS = 4;
// Summing this many terms at a time keeps long sums accurate.
constant constexpr uint RUN = 256;

using Column = vec<WORKING, ROWS>;

// Written out, so that safe math may fuse each multiplication with its addition.
static Column multiply_add(Column a, WORKING b, Column c) {
    return Column(a.x * b + c.x, a.y * b + c.y, a.z * b + c.z, a.w * b + c.w);
}

static void store(Column column, device OUTPUT* top, ulong rows, ulong columns) {
    top[0] = OUTPUT(column.x);
    if (rows > 1) top[columns] = OUTPUT(column.y);
    if (rows > 2) top[2 * columns] = OUTPUT(column.z);
    if (rows > 3) top[3 * columns] = OUTPUT(column.w);
}

kernel void multiply_tiles(const device INPUT* a, const device INPUT* b, device OUTPUT* out,
                           constant ulong& rows, constant ulong& depth, constant ulong& columns,
                           uint2 tile [[threadgroup_position_in_grid]],
                           uint index [[thread_index_in_threadgroup]]) {
    const ulong top = ulong(tile.y) * ROWS;
    const ulong side = ulong(tile.x) * 2 * THREADS;
    const bool has_left = side + index < columns;
    const bool has_right = side + index + THREADS < columns;

    // Rows past the end repeat the last one, and are not stored.
    const device INPUT* row0 = a + top * depth;
    const device INPUT* row1 = a + min(top + 1, rows - 1) * depth;
    const device INPUT* row2 = a + min(top + 2, rows - 1) * depth;
    const device INPUT* row3 = a + min(top + 3, rows - 1) * depth;

    Column left = 0, right = 0;
    for (ulong start = 0; start < depth; start += RUN) {
        const ulong end = min(start + RUN, depth);
        Column left_run = 0, right_run = 0;
        for (ulong k = start; k < end; ++k) {
            const Column factors = {WORKING(row0[k]), WORKING(row1[k]), WORKING(row2[k]),
                                    WORKING(row3[k])};
            const device INPUT* terms = b + k * columns + side;
            const WORKING left_term = has_left ? WORKING(terms[index]) : 0;
            const WORKING right_term = has_right ? WORKING(terms[index + THREADS]) : 0;
            left_run = multiply_add(factors, left_term, left_run);
            right_run = multiply_add(factors, right_term, right_run);
        }
        left += left_run;
        right += right_run;
    }

    device OUTPUT* corner = out + top * columns + side;
    if (has_left) store(left, corner + index, rows - top, columns);
    if (has_right) store(right, corner + index + THREADS, rows - top, columns);
}
