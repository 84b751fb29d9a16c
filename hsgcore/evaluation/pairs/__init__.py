"""Verification of image pairs in folds, as LFW defines it."""
