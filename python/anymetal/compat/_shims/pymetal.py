"""Leads a child process to `anymetal.compat.pymetal`."""

from anymetal.compat._imports import serve

serve(__name__)
