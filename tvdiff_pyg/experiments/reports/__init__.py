"""An experiment's results, as a record and as tables."""
