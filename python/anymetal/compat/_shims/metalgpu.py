"""Leads a child process to `anymetal.compat.metalgpu`."""

from anymetal.compat._imports import serve

serve(__name__)
