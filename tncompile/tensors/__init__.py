"""Matrix product operators, truncation with its error, and the machine they run on."""
