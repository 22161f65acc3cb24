"""Puts the same questions to schedwatch and to the real scheduler, on seeded random clusters."""
