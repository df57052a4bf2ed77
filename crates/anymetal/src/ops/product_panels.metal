// The product of two row-major matrices of INPUT, carried out in WORKING, as suits a CPU.
//
// A threadgroup copies a panel of `b` to threadgroup memory, where it stays in the L1 cache
// while the rows of `a` pass by. Each thread keeps HEIGHT by WIDTH sums in registers, which
// AVX2 has for one vector only. Using the thread's index would make 32 lanes run together.

#include <metal_stdlib>
using namespace metal;

constant constexpr uint ACROSS = 32, DOWN = 32, HEIGHT = 6, WIDTH = 2;
constant constexpr uint ROWS = DOWN * HEIGHT, COLUMNS = ACROSS * WIDTH;
// Summing a panel at a time also keeps long sums accurate.
constant constexpr uint STEP = 32 * 1024 / sizeof(WORKING) / COLUMNS;

kernel void multiply(const device INPUT* a, const device INPUT* b, device OUTPUT* out,
                     constant ulong& rows, constant ulong& depth, constant ulong& columns,
                     uint2 tile [[threadgroup_position_in_grid]],
                     uint2 own [[thread_position_in_threadgroup]]) {
    threadgroup WORKING panel[STEP][COLUMNS];
    const uint x = own.x % ACROSS, y = own.x / ACROSS;
    const ulong top = ulong(tile.y) * ROWS + y * HEIGHT, side = ulong(tile.x) * COLUMNS;
    const uint width = uint(min(columns - side, ulong(COLUMNS)));

    WORKING totals[HEIGHT][WIDTH] = {};
    for (ulong start = 0; start < depth; start += STEP) {
        const uint terms = uint(min(depth - start, ulong(STEP)));
        EACH(i, STEP / DOWN) {
            const uint k = i * DOWN + y;
            const device INPUT* row = b + (start + k) * columns + side;
            if (k < terms) EACH(j, WIDTH) {
                const uint column = j * ACROSS + x;
                panel[k][column] = column < width ? WORKING(row[column]) : 0;
            }
        }
        threadgroup_barrier(mem_flags::mem_threadgroup);

        if (top < rows) {
            WORKING sums[HEIGHT][WIDTH] = {};
            for (uint k = 0; k < terms; ++k) EACH(i, HEIGHT) EACH(j, WIDTH) {
                // Rows past the end repeat the last one, and are not stored.
                const device INPUT* row = a + min(top + i, rows - 1) * depth + start;
                sums[i][j] += WORKING(row[k]) * panel[k][j * ACROSS + x];
            }
            EACH(i, HEIGHT) EACH(j, WIDTH) totals[i][j] += sums[i][j];
        }
        threadgroup_barrier(mem_flags::mem_threadgroup);
    }

    EACH(i, HEIGHT) EACH(j, WIDTH) {
        const uint column = j * ACROSS + x;
        if (top + i < rows && column < width) {
            (out + (top + i) * columns + side)[column] = OUTPUT(totals[i][j]);
        }
    }
}
