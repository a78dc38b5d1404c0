"""MixGCF."""
