"""The programs and tests of the packages that anymetal replaces, run unchanged on the drop-ins."""
