"""iALS."""
