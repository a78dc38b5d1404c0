"""What the dashboard knows about runs, and its child processes. Nothing here draws."""
