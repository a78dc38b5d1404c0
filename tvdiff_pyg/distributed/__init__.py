"""The processes that ``torchrun`` starts: how they meet, what they exchange, and how they part."""
