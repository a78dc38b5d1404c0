"""Running jobs: each is one model with one seed, trained in a process of its own."""
