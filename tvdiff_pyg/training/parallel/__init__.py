"""Data-parallel training under ``torchrun``: all that knows of processes."""
