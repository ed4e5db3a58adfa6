"""A grid of compilations on Dask, with results that a later run resumes from."""
