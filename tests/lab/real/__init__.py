"""Real programs from Debian, in place of some of the lab's stand-ins."""
