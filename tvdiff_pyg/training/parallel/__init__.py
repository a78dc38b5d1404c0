"""What training adds to a process group: handing a run over, and placing its weights."""
