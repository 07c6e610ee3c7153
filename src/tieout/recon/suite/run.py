"""Running many pairs. One pair's error does not stop the others."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from queue import Empty, SimpleQueue

from tieout.engines.base import Engine
from tieout.engines.registry import open_engine
from tieout.engines.run import LEAST_MEMORY, Run
from tieout.model.credentials import without_credentials
from tieout.model.errors import TieoutError
from tieout.model.names import find_name, match_name, shown, split_name
from tieout.model.request import Request
from tieout.recon.checks import finding
from tieout.recon.opening.opener import connection_of
from tieout.recon.run import reconcile_pair
from tieout.recon.suite.config import PairConfig, SuiteConfig
from tieout.recon.suite.result import PairOutcome, SuiteResult
from tieout.sources.files import is_file_name

MAX_JOBS = 64


@dataclass(frozen=True)
class _Job:
    name: str
    request: PairConfig
    any_key: bool = False
    """Whether to use the table's declared key, if it has one and the request names none."""


def run_suite(suite: SuiteConfig, select: Sequence[str], jobs: int, run: Run) -> SuiteResult:
    if not 1 <= jobs <= MAX_JOBS:
        raise TieoutError("usage", f"--jobs takes 1 to {MAX_JOBS}.")
    items = run.do(lambda: _selected(suite, select, run))
    files = [item.request.diff_file for item in items if isinstance(item, _Job) and item.request.diff_file]
    if len(set(files)) < len(files):
        raise TieoutError("config", "Several pairs would write one diff_file. Give each its own, or --select one.")
    waiting: SimpleQueue[tuple[int, _Job]] = SimpleQueue()
    outcomes = {at: item for at, item in enumerate(items) if isinstance(item, PairOutcome)}
    for at, item in enumerate(items):
        if isinstance(item, _Job):
            waiting.put((at, item))
    memory_share = max(LEAST_MEMORY, run.memory_limit // jobs)

    def work() -> None:
        while True:
            try:
                at, job = waiting.get_nowait()
            except Empty:
                return
            request = replace(job.request, memory_limit=job.request.memory_limit or memory_share)
            outcomes[at] = _attempt(replace(job, request=request), run)

    run.together([work] * jobs)
    return SuiteResult([outcomes[at] for at in sorted(outcomes)])


def _attempt(job: _Job, parent: Run) -> PairOutcome:
    try:
        with Run(job.request, parent) as run:
            return PairOutcome(job.name, run.do(lambda: reconcile_pair(job.request, run, any_key=job.any_key)))
    except TieoutError as error:
        parent.check()
        return PairOutcome(job.name, error=error)


def _name(pair: PairConfig, number: int) -> str:
    return without_credentials(pair.name or str(pair.target or pair.source or f"pair {number}"))


def _selected(suite: SuiteConfig, select: Sequence[str], run: Run) -> list[_Job | PairOutcome]:
    """The pairs whose name is selected, or all; a table under a wildcard may be selected by its own name too."""
    items: list[_Job | PairOutcome] = []
    known = {_name(pair, number) for number, pair in enumerate(suite.pairs, start=1)}
    for number, pair in enumerate(suite.pairs, start=1):
        is_selected = not select or _name(pair, number) in select
        found: list[_Job | PairOutcome]
        may_hold_a_selected_table = _is_wildcard(pair) and not known.issuperset(select)
        if is_selected or may_hold_a_selected_table:
            try:
                pair = suite.connected(pair)
                found = list(_expand(pair, run)) if _is_wildcard(pair) else [_Job(_name(pair, number), pair)]
            except TieoutError as error:
                run.check()
                found = [PairOutcome(_name(pair, number), error=error)]
            known |= {item.name for item in found}
            items += [item for item in found if is_selected or item.name in select]
    for name in set(select) - known:
        alike = find_name(name, known, "pair", "the config")
        raise TieoutError("not_found", f"No pair {shown(name)} in the config. Did you mean {shown(alike)}?")
    return items


def _is_wildcard(pair: PairConfig) -> bool:
    return isinstance(pair.source, str) and "*" in pair.source and not is_file_name(pair.source)


def _expand(pair: PairConfig, parent: Run) -> Iterator[_Job | PairOutcome]:
    """A pair for each of the source's tables. What its ``*`` matches fills the target's."""
    with Run(Request(), parent) as run:
        source, source_place, source_pattern, source_names = _listing(pair, "source", run)
        _, target_place, target_pattern, target_names = _listing(pair, "target", run)
    prefix, suffix = source_pattern.split("*")
    # Only the star is a wildcard, so the other characters that a glob knows are escaped.
    escaped = re.sub(r"[?\[]", r"[\g<0>]", source_pattern)
    names = [name for name in source_names if fnmatchcase(name.lower(), escaped.lower())]
    if not names:
        raise TieoutError(
            "not_found", f"No table matches {shown(str(pair.source))} in {source.connection.scope}. Check it."
        )
    for name in names:
        wanted = target_pattern.replace("*", name[len(prefix) : len(name) - len(suffix)])
        label, partner = ".".join([*target_place, wanted]), match_name(wanted, target_names)
        if partner is None:
            message = f"The source has {'.'.join([*source_place, name])}, and the target has no such table."
            yield PairOutcome(label, missing=finding(label, "table_missing", None, "table_count", 1, 0, message))
        else:
            # Every table gets its own key, so asking for the declared one is no error where there is none.
            key = () if pair.key in ("auto", ["auto"]) else pair.key
            source_name, target_name = _quoted([*source_place, name]), _quoted([*target_place, partner])
            request = replace(pair, source=source_name, target=target_name, key=key, allow_files=False)
            yield _Job(label, request, any_key=True)


def _listing(pair: PairConfig, role: str, run: Run) -> tuple[Engine, list[str], str, list[str]]:
    """A side's engine, the parts of its name before the wildcard, the wildcard, and the tables in that schema."""
    engine = open_engine(connection_of(pair, role), run)
    *place, pattern = split_name(str(getattr(pair, role)), engine.dialect.name_parts)
    if pattern.count("*") != 1 or "*" in "".join(place):
        raise TieoutError("config", "A wildcard pair needs one * in the table's name on each side, such as billing.*.")
    return engine, place, pattern, [table.name for table in engine.tables(*engine.resolve_schema(place))]


def _quoted(parts: Sequence[str]) -> str:
    """The parts as one dotted name. A part is quoted if it holds a dot or a quote."""
    return ".".join('"' + part.replace('"', '""') + '"' if re.search('[."`]', part) else part for part in parts)
