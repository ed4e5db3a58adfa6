"""Learning from states, fast-forwarding, and how much data an ansatz needs."""
