#include <metal_stdlib>
using namespace metal;

// The steps of Stam's stable fluids, on a grid whose edge cells repeat outwards.
struct FluidParams {
    uint width;
    uint height;
    float dt;
    float fx, fy;  // The centre of a whirl,
    float fr;      // its radius
    float fs;      // and its strength.

    bool has(uint2 cell) constant { return cell.x < width && cell.y < height; }

    uint index(uint2 cell, int2 step = 0) constant {
        int2 near = clamp(int2(cell) + step, int2(0), int2(width - 1, height - 1));
        return near.y * width + near.x;
    }
};

constant int2 RIGHT = int2(1, 0);
constant int2 DOWN = int2(0, 1);

// What the flow brings to a cell in one step.
template <typename T>
static T upstream(device const T* field, float2 velocity, uint2 cell, constant FluidParams& grid) {
    float2 last = float2(grid.width - 1, grid.height - 1);
    float2 origin = clamp(float2(cell) - grid.dt * velocity, float2(0), last);
    uint2 corner = uint2(origin);
    float2 share = origin - float2(corner);
    T upper = mix(field[grid.index(corner)], field[grid.index(corner, RIGHT)], T(share.x));
    T lower = mix(field[grid.index(corner, DOWN)], field[grid.index(corner, 1)], T(share.x));
    return mix(upper, lower, T(share.y));
}

#define GRID constant FluidParams& grid [[buffer(3)]], uint2 cell [[thread_position_in_grid]]

kernel void add_force(device float2* velocity [[buffer(0)]], GRID) {
    if (!grid.has(cell)) return;
    float2 arm = float2(cell) - float2(grid.fx, grid.fy);
    float push = grid.fs * exp(-length_squared(arm) / (grid.fr * grid.fr));
    // The small term gives the centre a direction.
    velocity[grid.index(cell)] += push * normalize(float2(-arm.y, arm.x) + 1e-5);
}

kernel void advect_vel(device const float2* velocity [[buffer(0)]],
                       device float2* next [[buffer(1)]], GRID) {
    if (!grid.has(cell)) return;
    next[grid.index(cell)] = upstream(velocity, velocity[grid.index(cell)], cell, grid);
}

kernel void advect_scalar(device const float* dye [[buffer(0)]],
                          device const float2* velocity [[buffer(1)]],
                          device float* next [[buffer(2)]], GRID) {
    if (!grid.has(cell)) return;
    next[grid.index(cell)] = upstream(dye, velocity[grid.index(cell)], cell, grid);
}

kernel void divergence(device const float2* velocity [[buffer(0)]],
                       device float* outflow [[buffer(1)]], GRID) {
    if (!grid.has(cell)) return;
    float across = velocity[grid.index(cell, RIGHT)].x - velocity[grid.index(cell, -RIGHT)].x;
    float down = velocity[grid.index(cell, DOWN)].y - velocity[grid.index(cell, -DOWN)].y;
    outflow[grid.index(cell)] = (across + down) / 2;
}

kernel void jacobi_pressure(device const float* pressure [[buffer(0)]],
                            device const float* outflow [[buffer(1)]],
                            device float* next [[buffer(2)]], GRID) {
    if (!grid.has(cell)) return;
    float around = pressure[grid.index(cell, RIGHT)] + pressure[grid.index(cell, -RIGHT)]
                 + pressure[grid.index(cell, DOWN)] + pressure[grid.index(cell, -DOWN)];
    next[grid.index(cell)] = (around - outflow[grid.index(cell)]) / 4;
}

kernel void subtract_gradient(device const float2* velocity [[buffer(0)]],
                              device const float* pressure [[buffer(1)]],
                              device float2* next [[buffer(2)]], GRID) {
    if (!grid.has(cell)) return;
    float across = pressure[grid.index(cell, RIGHT)] - pressure[grid.index(cell, -RIGHT)];
    float down = pressure[grid.index(cell, DOWN)] - pressure[grid.index(cell, -DOWN)];
    next[grid.index(cell)] = velocity[grid.index(cell)] - float2(across, down) / 2;
}

#undef GRID
