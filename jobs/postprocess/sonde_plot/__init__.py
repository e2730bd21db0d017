"""Figures from the results files of sonde."""
