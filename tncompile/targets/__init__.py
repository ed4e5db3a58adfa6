"""What a circuit is fitted to and measured against."""
