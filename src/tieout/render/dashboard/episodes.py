"""A table's findings as episodes: one for as long as a finding stood, however many checks reported it."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from tieout.model.records import FindingId
from tieout.render.outcome import Json

SEVERITY_TONES = {"CRITICAL": "bad", "WARNING": "warn", "INFO": "muted"}
_ROWS_TO_SHOW = 5
# An earlier release told of a mute only in the message.
_MUTE = re.compile(r"\(muted until \d{4}-\d\d-\d\d: ")


@dataclass
class Episode:
    finding: Json
    """It is as the newest check that reported it told it."""
    first_at: str
    last_at: str
    approval: Json | None = None
    """The approval that settled it."""

    @property
    def id(self) -> FindingId:
        return _id_of(self.finding)

    @property
    def is_muted(self) -> bool:
        found = self.finding
        return found["severity"] == "INFO" and bool(found.get("muted_from") or _MUTE.search(found["message"]))

    @property
    def is_alarm(self) -> bool:
        return bool(self.finding["severity"] != "INFO")

    @property
    def tone(self) -> str:
        return SEVERITY_TONES[self.finding["severity"]]

    @property
    def chart(self) -> Json:
        """What the page needs to draw the finding's own chart."""
        return {**mark_of(self.finding, self.last_at), "trend": self.finding.get("trend")}

    def commands(self, scope: str) -> list[tuple[str, str]]:
        """What to run next, each with its purpose. Every name is quoted for a shell."""
        found = self.finding
        is_a_file = scope == "files" or scope.endswith("/files")
        table = ["--file=PATH", f"--as={found['table']}"] if is_a_file else [f"--table={found['table']}"]
        commands = [("Check it again", ["verify", *table, f"--show={_ROWS_TO_SHOW}"])]
        if found["type"] != "rule_failed":
            column = [f"--column={found['column']}"] if found["column"] else []
            commands.append(("If it is meant", ["accept", *table, *column, f"--type={found['type']}", "--reason=WHY"]))
        return [(purpose, shlex.join(["tieout", *words])) for purpose, words in commands]


def mark_of(found: Json, detected_at: str) -> Json:
    """What places a finding on a chart."""
    where = {name: found.get(name) for name in ("type", "column", "metric", "period")}
    return {**where, "at": detected_at, "tone": SEVERITY_TONES[found["severity"]]}


def episodes_of(
    health: Json, findings: Sequence[Json], approvals: Sequence[Json]
) -> tuple[list[Episode], list[Episode]]:
    """The episodes that are open, and the earlier ones. The logs and the earlier episodes are newest first."""
    checked_at = health["checked_at"]
    present = []
    for found in _of_last_check(health, findings, approvals):
        # A finding that has outlasted a check that could not read its table has a time of its own.
        last_at = found.get("detected_at", checked_at)
        present.append(Episode(found, found.get("since") or last_at, last_at))
    known, past = {(episode.id, episode.first_at) for episode in present}, []
    for found in findings:
        episode = Episode(found, found.get("since") or found["detected_at"], found["detected_at"])
        if (episode.id, episode.first_at) not in known:
            known.add((episode.id, episode.first_at))
            past.append(episode)

    for approval in approvals:
        # What an approval leaves standing is saved as a check, so only a later approval settles a present finding.
        is_later = approval["approved_at"] > checked_at or "anomalies" not in health
        _settle([*present, *past] if is_later else past, approval)
    settled = [episode for episode in present if episode.approval]
    return [episode for episode in present if not episode.approval], [*settled, *past]


def _of_last_check(health: Json, findings: Sequence[Json], approvals: Sequence[Json]) -> Sequence[Json]:
    if "anomalies" in health:
        return list(health["anomalies"])
    # An earlier release kept findings only in their log, where an approval added none.
    found_at = health["checked_at"]
    if health["status"] != "healthy" and any(approval["approved_at"] == found_at for approval in approvals):
        found_at = next((found["detected_at"] for found in findings), None)
    return [found for found in findings if found["detected_at"] == found_at]


def _settle(episodes: Sequence[Episode], approval: Json) -> None:
    """Give the approval to the newest episode of each finding that it accepted."""
    for accepted in approval["anomalies"]:
        begun = (one for one in episodes if one.id == _id_of(accepted) and one.first_at <= approval["approved_at"])
        newest = next(begun, None)
        if newest and newest.last_at <= approval["approved_at"]:
            newest.approval = approval


def _id_of(found: Json) -> FindingId:
    return FindingId.of(found["type"], found["column"], found.get("period"), found.get("rule"))
