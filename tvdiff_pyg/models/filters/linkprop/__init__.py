"""LinkProp."""
