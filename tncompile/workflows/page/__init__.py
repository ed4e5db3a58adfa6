"""A result's plots, and the page that holds them. Only this package imports matplotlib."""
