"""Leads a child process to `anymetal.compat.objc`."""

from anymetal.compat._imports import serve

serve(__name__)
