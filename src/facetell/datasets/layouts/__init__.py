"""Readers that turn a dataset's directory into a list of labelled media."""
