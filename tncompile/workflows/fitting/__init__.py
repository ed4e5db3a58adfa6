"""The steps that fit one circuit to a job's target."""
