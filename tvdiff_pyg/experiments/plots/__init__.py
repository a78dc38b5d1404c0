"""Plots of runs and of experiments. These modules need matplotlib."""
