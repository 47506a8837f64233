"""What a run does: the five steps, chains, retries and undo."""
