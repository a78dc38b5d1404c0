"""``tvdiff-pyg serve``: a run's answers over HTTP. Its modules need the extra ``serve``."""
