#include <metal_stdlib>
using namespace metal;

struct LifeParams {
    uint width;
    uint height;
};

// One generation, on a board whose opposite edges meet.
kernel void life_step(device const uchar* board, device uchar* next, constant LifeParams& size,
                      uint2 cell [[thread_position_in_grid]]) {
    if (cell.x >= size.width || cell.y >= size.height) return;
    uint in_block = 0;
    for (uint row = 0; row < 3; ++row) {
        uint start = (cell.y + size.height + row - 1) % size.height * size.width;
        for (uint column = 0; column < 3; ++column) {
            in_block += board[start + (cell.x + size.width + column - 1) % size.width] != 0;
        }
    }
    uint own = cell.y * size.width + cell.x;
    next[own] = in_block == 3 || (in_block == 4 && board[own] != 0);
}
