"""The one form in which a repair script is refused."""

from tieout.model.errors import ErrorType, TieoutError


def refusal(reason: str, advice: str, type: ErrorType = "unsupported") -> TieoutError:
    """``reason`` names columns and types, and never a row's value."""
    return TieoutError(type, f"--repair-sql wrote no script: {reason}. {advice}")


def repeated_keys() -> TieoutError:
    advice = "Add the columns that make the key unique, or remove the repeats first."
    return refusal("a key repeats, so no statement could pick out one row", advice, "data")
