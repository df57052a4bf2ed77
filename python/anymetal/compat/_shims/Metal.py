"""Leads a child process to `anymetal.compat.Metal`."""

from anymetal.compat._imports import serve

serve(__name__)
