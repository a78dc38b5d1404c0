"""Networks that reconstruct a user's whole history: autoencoders and diffusion models."""
