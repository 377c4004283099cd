"""All that knows how apt is called, and how it answers."""
