"""The ranker with no denoiser."""
