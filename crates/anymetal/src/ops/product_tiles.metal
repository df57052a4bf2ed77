// The product of two row-major matrices of INPUT, carried out in WORKING, as suits a GPU.
//
// A threadgroup computes a tile of ROWS by COLUMNS elements, and each thread keeps SIDE by SIDE of
// them in registers. While it works on STEP terms in threadgroup memory, it prefetches the next.

#include <metal_stdlib>
using namespace metal;

constant constexpr uint ROWS = 128, COLUMNS = 64, SIDE = 8, STEP = 16;
constant constexpr uint ACROSS = COLUMNS / SIDE, DOWN = ROWS / SIDE, THREADS = ACROSS * DOWN;
// Summing this many terms at a time keeps long sums accurate.
constant constexpr uint RUN = 256;

// One thread's share of a block of a matrix, in runs of four neighbours, which are one wide load.
template <uint HEIGHT, uint WIDTH> struct Share {
    static constant constexpr uint QUADS = HEIGHT * WIDTH / 4 / THREADS;

    uint index;
    WORKING elements[QUADS][4];

    uint row(uint quad) const { return (index + quad * THREADS) / (WIDTH / 4); }
    uint column() const { return index % (WIDTH / 4) * 4; }

    // What lies past the `rows` and `columns` that are left of the matrix is zero.
    void read(const device INPUT* corner, ulong pitch, ulong rows, ulong columns) {
        if (rows >= HEIGHT && columns >= WIDTH) {
            EACH(quad, QUADS) EACH(i, 4) {
                elements[quad][i] = WORKING((corner + row(quad) * pitch + column())[i]);
            }
            return;
        }
        EACH(quad, QUADS) EACH(i, 4) {
            const bool exists = row(quad) < rows && column() + i < columns;
            elements[quad][i] = exists ? WORKING(corner[row(quad) * pitch + column() + i]) : 0;
        }
    }
};

// Where a thread's elements lie along one side of the tile, which `threads` share.
static uint place(uint element, uint own, uint threads) {
    return (element / 4 * threads + own) * 4 + element % 4;
}

[[max_total_threads_per_threadgroup(THREADS)]]
kernel void multiply(const device INPUT* a, const device INPUT* b, device OUTPUT* out,
                     constant ulong& rows, constant ulong& depth, constant ulong& columns,
                     uint2 tile [[threadgroup_position_in_grid]],
                     uint index [[thread_index_in_threadgroup]]) {
    // The padding avoids bank conflicts along a column.
    threadgroup WORKING lefts[STEP][ROWS + 4], rights[STEP][COLUMNS];
    const ulong top = ulong(tile.y) * ROWS, side = ulong(tile.x) * COLUMNS;
    const uint x = index % ACROSS, y = index / ACROSS;

    Share<ROWS, STEP> of_a = {index};
    Share<STEP, COLUMNS> of_b = {index};
    of_a.read(a + top * depth, depth, rows - top, depth);
    of_b.read(b + side, columns, depth, columns - side);

    WORKING totals[SIDE][SIDE] = {}, sums[SIDE][SIDE] = {};
    for (ulong start = 0; start < depth;) {
        EACH(quad, of_a.QUADS) EACH(i, 4) {
            lefts[of_a.column() + i][of_a.row(quad)] = of_a.elements[quad][i];
        }
        EACH(quad, of_b.QUADS) EACH(i, 4) {
            rights[of_b.row(quad)][of_b.column() + i] = of_b.elements[quad][i];
        }
        threadgroup_barrier(mem_flags::mem_threadgroup);

        start += STEP;
        if (start < depth) {
            of_a.read(a + top * depth + start, depth, rows - top, depth - start);
            of_b.read(b + start * columns + side, columns, depth - start, columns - side);
        }
        EACH(k, STEP) EACH(i, SIDE) EACH(j, SIDE) {
            sums[i][j] += lefts[k][place(i, y, DOWN)] * rights[k][place(j, x, ACROSS)];
        }
        if (start % RUN == 0 || start >= depth) {
            EACH(i, SIDE) EACH(j, SIDE) {
                totals[i][j] += sums[i][j];
                sums[i][j] = 0;
            }
        }
        threadgroup_barrier(mem_flags::mem_threadgroup);
    }

    EACH(i, SIDE) EACH(j, SIDE) {
        const ulong row = top + place(i, y, DOWN), column = side + place(j, x, ACROSS);
        if (row < rows && column < columns) {
            out[row * columns + column] = OUTPUT(totals[i][j]);
        }
    }
}
