"""Generated logs and API replies, multiplied from what the real systems write."""
