"""The circuit type, and the formulas, ansätze and starts that are made of it."""
