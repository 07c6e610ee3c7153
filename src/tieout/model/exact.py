"""Decimal arithmetic that never rounds. A result that is no number is NaN, not an exception."""

from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context

EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN, traps=[])
