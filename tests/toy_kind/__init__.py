"""A kind that predicts a number from a picture. It builds on pictures, and declares only what differs."""

SCALE = 1000  # Labels are whole numbers.
