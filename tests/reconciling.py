"""Running ``reconcile`` in tests."""

from pathlib import Path


def side_flags(role, place):
    """A database stands for its table s or t; anything else is a name."""
    if hasattr(place, "url"):
        return [f"--{role}", role[0], f"--{role}-connection", place.url]
    return [f"--{role}", place]


def reconcile(cli, source, target, *flags):
    """The outcome, with JSON output. A first flag with blanks in it is several flags."""
    words = [*flags[0].split(), *flags[1:]] if flags else []
    return cli("reconcile", *side_flags("source", source), *side_flags("target", target), "--output", "json", *words)


def differences(cli, source, target, *flags):
    """Each differing row's first key value, with its kind. Both methods must agree on them."""
    found = []
    for method in ("exact", "checksum"):
        result = reconcile(cli, source, target, f"--rows --show 99 --method {method}", *(flags or ("--key", "id"))).json
        assert "error" not in result, result
        assert result["passed"] == (not result["rows"]["sample"]), result["anomalies"]
        found.append({next(iter(row["key"].values())): row["kind"] for row in result["rows"]["sample"]})
    assert found[0] == found[1]
    return found[0]


def refusal(outcome):
    """The message of a run that must have ended in a short error."""
    assert outcome.code == 1
    assert set(outcome.json) == {"passed", "error"}, outcome.json
    assert outcome.json["error"]["type"] != "internal", outcome.json
    assert len(outcome.err.splitlines()) == 1
    return outcome.json["error"]["message"]


def saved(name, text, encoding="utf-8"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
    return name
