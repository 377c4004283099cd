"""Take back what setup did, as the journal records it."""
