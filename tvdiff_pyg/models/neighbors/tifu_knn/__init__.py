"""TIFU-KNN."""
