"""Keeping credentials out of text that echoes what a user typed."""

import re

_PASSWORD = r"[\w.-]*(?:password|passwd|pwd|passphrase)\w*"
_OTHER_SECRET = r"[\w.-]*(?:secret|token|signature|credential|(?:private|api|access|account)_?key)\w*"
_EQUALS = r"(?:\s*=\s*|%3D)"
_QUOTED = r"""'[^']*'|"[^"]*"|\{[^}]*\}"""
# Each pattern is replaced in turn. A password may hold any character, so each removes as much as could be part of one.
_REPLACEMENTS = (
    # The user and password of a URL.
    (re.compile(r"(?s)://.*@"), "://"),
    # The same with no scheme, where a port or a path follows the host: bob:hunter2@host/shop, bob/hunter2@host:1521.
    (re.compile(r"(?<![\w.-])[\w.-]+(?::[^\s'\\]\S*@(?=[\w.-]+[:/(]|\[)|/[^\s/]+@(?=[\w.-]+:[0-9]))"), ""),
    # The parameters of a URL.
    (re.compile(r"(://[^\s?;&]*)(?:[?;]|&\w+=)\S*"), r"\1"),
    # A setting among others that semicolons part, whose value may hold blanks.
    (re.compile(rf"(?i)(;\s*(?:{_PASSWORD}|{_OTHER_SECRET})){_EQUALS}(?:{_QUOTED}|[^;\n]*(?=;)|\S+)"), r"\1=***"),
    # A password anywhere, as in a connection string with blanks between its settings.
    (re.compile(rf"(?i)(?<![\w.-])({_PASSWORD}){_EQUALS}(?:{_QUOTED}|\S+)"), r"\1=***"),
    # Another secret only beside a second setting, since token=ETH alone is an ordinary name.
    (re.compile(rf"(?i)((?:[&?]|=[^\s=]* ){_OTHER_SECRET}){_EQUALS}(?:{_QUOTED}|\S+)"), r"\1=***"),
    (re.compile(rf"(?i)(?<![\w.-])({_OTHER_SECRET})=[^\s;&=]+=*(?=[;& ]\w+=)"), r"\1=***"),
)
# A bare "token" is left out, since it is an ordinary name for a column.
_SECRETS_NAME = re.compile(
    r"(?i)[\w.-]*(?:password|passwd|pwd|passphrase|secret|credential|authorization"
    r"|(?:private|api|access|account|secret|encryption)[_-]?key|(?:access|auth|api|bearer|refresh|session|sas)_?token)"
    r"s?(?:_?hash|_?[0-9]+)?"
)
_LONGEST_NAME = 200


def names_a_secret(name: str) -> bool:
    """Whether a column, a setting or a parameter of this name is likely to hold a credential."""
    return len(name) <= _LONGEST_NAME and bool(_SECRETS_NAME.fullmatch(name))


def without_credentials(text: str) -> str:
    """The text with the user, password and parameters cut from every URL or connection string in it."""
    for pattern, replacement in _REPLACEMENTS:
        text = pattern.sub(replacement, text)
    return text
