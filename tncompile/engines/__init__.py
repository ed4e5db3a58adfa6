"""Contractions of Tr(U†V) and its derivatives, behind one protocol."""
