"""Long times and great depths, done in slices that are joined."""
