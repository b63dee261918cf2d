"""Notebooks' live kernels, and what their code puts out."""
