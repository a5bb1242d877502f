"""Counts, lists and verdicts in messages."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def listed(names: Sequence[str], most: int = 12) -> str:
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def p_value(p: float) -> str:
    return f"{p:.3f}" if p >= 0.001 else "under 0.001"


def verdict(p: float) -> str:
    return "rejected at 5%" if p < 0.05 else "not rejected"
