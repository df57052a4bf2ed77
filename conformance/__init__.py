"""Checks anymetal against other people's Metal code, which is downloaded and never committed."""
