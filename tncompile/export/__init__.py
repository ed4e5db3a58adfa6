"""Native gates, and OpenQASM in both directions."""
