"""Leads a child process to `anymetal.compat.Foundation`."""

from anymetal.compat._imports import serve

serve(__name__)
