"""Fixtures for the command model."""

import pytest


@pytest.fixture
def queue(device):
    return device.command_queue()


@pytest.fixture
def commands(queue):
    return queue.command_buffer()


@pytest.fixture
def gate(device, commands):
    """An event that holds `commands` back until it is signalled with 1."""
    event = device.event()
    commands.wait_for_event(event, 1)
    yield event
    event.signal(1)
