"""mujoco's rigid-body kernels. The references use rotation matrices, not quaternions."""

import numpy as np
from numpy.testing import assert_array_equal

from .support import FAST_SINE, assert_close, f32, i32, unset, unused, wide

WORLDS = 40
FREE, BALL, SLIDE, HINGE = range(4)


def integers(*values):
    return np.array(values, i32)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def turn(rotation_vectors):
    """Rodrigues' formula."""
    angle = np.linalg.norm(wide(rotation_vectors), axis=-1)[..., None, None]
    cross = np.cross(np.eye(3), unit(wide(rotation_vectors))[..., None, :])
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross


def matrix(quaternions):
    scalar, vector = wide(quaternions)[..., :1], wide(quaternions)[..., 1:]
    return turn(unit(vector) * 2 * np.arctan2(np.linalg.norm(vector, axis=-1)[..., None], scalar))


def test_forward_kinematics(mujoco, normal):
    """A chain of three bodies, on a hinge, a slide and a ball, with one shape on the last."""
    offsets, attitudes = normal(4, 3), unit(normal(4, 4))
    anchors, axes, q = normal(3, 3), unit(normal(3, 3)), normal(WORLDS, 6)
    shape_offset, shape_attitude = normal(3), unit(normal(4))
    positions, quaternions = unset(WORLDS, 4, 3), unset(WORLDS, 4, 4)
    shape_position, shape_quaternion = unset(WORLDS, 3), unset(WORLDS, 4)
    mujoco(
        "kinematics", "forward_kinematics", integers(0, 0, 1, 2), offsets, attitudes,
        integers(HINGE, SLIDE, BALL), integers(0, 1, 2), integers(1, 2, 3), anchors, axes,
        np.zeros(6, f32), q, positions, quaternions,
        integers(3), shape_offset, shape_attitude, shape_position, shape_quaternion,
        unused(i32), unused(), unused(), unused(), unused(),
        offsets, attitudes, unset(WORLDS, 4, 3), unset(WORLDS, 4, 4), [6, 4, 3, 1, 0, WORLDS],
        unset(WORLDS, 3, 3), unset(WORLDS, 3, 3), threads=WORLDS,
    )  # fmt: skip

    position, frame = np.zeros((WORLDS, 3)), np.tile(np.eye(3), (WORLDS, 1, 1))
    turns = [turn(axes[0] * q[:, :1]), np.eye(3), matrix(q[:, 2:])]
    slides = [0, axes[1] * q[:, 1:2], 0]
    for joint, body in enumerate([1, 2, 3]):
        position, frame = position + frame @ offsets[body], frame @ matrix(attitudes[body])
        shift = anchors[joint] - turns[joint] @ anchors[joint] + slides[joint]
        position, frame = position + np.einsum("wij,wj->wi", frame, shift), frame @ turns[joint]
        assert_close(positions[:, body], position, FAST_SINE)
        assert_close(matrix(quaternions[:, body]), frame, FAST_SINE)
    assert_close(shape_position, position + frame @ shape_offset, FAST_SINE)
    assert_close(matrix(shape_quaternion), frame @ matrix(shape_attitude), FAST_SINE)


def test_integration_of_a_free_body(mujoco, normal):
    q = np.hstack([normal(WORLDS, 3), unit(normal(WORLDS, 4))])
    velocity, acceleration, time = normal(WORLDS, 6), normal(WORLDS, 6), normal(WORLDS)
    scratch, outputs = ([unset(WORLDS, 7), unset(WORLDS, 6), unset(WORLDS)] for _ in range(2))
    status = unset(WORLDS, dtype=i32)
    mujoco(
        "integration", "semi_implicit_euler", q, velocity, acceleration, time,
        np.zeros(WORLDS, i32), integers(FREE), integers(0), integers(0), *scratch, *outputs, status,
        [7, 6, 1, WORLDS], [0.25], unused(), unused(), [0], threads=WORLDS,
    )  # fmt: skip
    velocity = velocity + 0.25 * wide(acceleration)
    assert not status.any()
    assert_close(outputs[0][:, :3], q[:, :3] + 0.25 * velocity[:, :3])
    attitude = matrix(q[:, 3:]) @ turn(0.25 * velocity[:, 3:])
    assert_close(matrix(outputs[0][:, 3:]), attitude, FAST_SINE)
    assert_close(outputs[1], velocity)
    assert_close(outputs[2], time + 0.25)


def test_cholesky_solve_and_its_failures(mujoco, normal):
    roots = normal(WORLDS, 7, 7)
    mass, forces = roots @ roots.swapaxes(1, 2) + 7 * np.eye(7, dtype=f32), normal(WORLDS, 7, 2)
    expected = np.linalg.solve(wide(mass), forces)
    mass[1, 2, 2], mass[2, 0, 3], mass[3, 4, 4] = np.nan, 99, -1
    expected[1:4] = 0
    solution, status = unset(WORLDS, 7, 2), unset(WORLDS, dtype=i32)
    mujoco(
        "smooth_solve", "dense_spd_solve", mass, forces, unset(WORLDS, 7, 7), solution, status,
        [7, WORLDS, 2], threads=WORLDS,
    )  # fmt: skip
    assert_array_equal(status, [0, 1, 2, 3, *[0] * (WORLDS - 4)])
    assert_close(solution, expected)


def test_implicit_mass(mujoco, normal):
    mass, derivative, out = normal(WORLDS, 5, 5), normal(WORLDS, 5, 5), unset(WORLDS, 5, 5)
    mujoco(
        "implicit", "assemble_implicit_mass", mass, derivative, out, [WORLDS, 5], [0.25],
        threads=out.size,
    )  # fmt: skip
    assert_close(out, mass - 0.25 * (np.tril(derivative) + np.tril(derivative, -1).swapaxes(1, 2)))


def test_motors(mujoco, normal):
    control, gear, gain, out = normal(WORLDS, 4), normal(4), normal(4), unset(WORLDS, 3)
    joints, limits = integers(2, 0, 2, 1), np.tile(f32([-0.5, 0.7]), 4)
    mujoco(
        "actuation", "scalar_motor_force", control, joints, gear, gain,
        integers(1, 1, 1, 1), limits, integers(0, 0, 0, 0), limits, integers(0, 0, 0, 3),
        [4, 3, WORLDS, 0, 0, 1 << 3], out, threads=WORLDS,
    )  # fmt: skip
    forces = control.clip(-0.5, 0.7) * gain * gear * [1, 1, 1, 0]
    assert_close(out, forces @ np.eye(3)[joints])


def test_transmissions(mujoco, normal):
    q, velocity, control = normal(WORLDS, 5), normal(WORLDS, 4), normal(WORLDS, 3)
    lengths, moments, gain, bias = normal(3, 5), normal(3, 4), normal(3, 3), normal(3, 3)
    on, off, limits = integers(1, 1, 1), integers(0, 0, 0), np.tile(f32([-2, 3]), 3)
    out = unset(WORLDS, 4)
    mujoco(
        "transmissions", "scalar_transmission_force", q, velocity, control, lengths, moments,
        on, gain, on, bias, off, limits, on, limits, off, [5, 4, 3, 0, 0, 0], out, threads=WORLDS,
    )  # fmt: skip
    terms = np.stack([np.ones((WORLDS, 3)), q @ lengths.T, velocity @ moments.T], -1)
    forces = (terms * gain).sum(-1) * control + (terms * bias).sum(-1)
    assert_close(out, forces.clip(-2, 3) @ moments)
