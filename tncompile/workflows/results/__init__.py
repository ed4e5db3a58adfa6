"""What a job returns: its figures, its summary, and its saved form."""
