"""Leads a child process to `anymetal.compat.pymetallic`."""

from anymetal.compat._imports import serve

serve(__name__)
