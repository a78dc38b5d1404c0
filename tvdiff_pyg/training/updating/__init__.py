"""``update``: a new run that starts from an old one, and has also learnt newer rows."""
