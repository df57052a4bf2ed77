"""`python -m metalgpu build`, which install scripts run."""

print("There is nothing to build: anymetal serves metalgpu.")
