"""Expectation-maximisation: its steps, its driver, its starts and its runs."""
