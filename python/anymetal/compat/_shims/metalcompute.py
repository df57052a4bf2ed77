"""Leads a child process to `anymetal.compat.metalcompute`."""

from anymetal.compat._imports import serve

serve(__name__)
