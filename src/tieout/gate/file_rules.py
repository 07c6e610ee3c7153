"""A file with its rules. The parent of a ``references`` rule is in the connection, and not beside the file."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from tieout.gate.collect.database import Database
from tieout.gate.collect.file_table import FileSpace
from tieout.gate.collect.held_keys import HeldKeys
from tieout.gate.config import GateConfig, names_table
from tieout.gate.rules import References, Rule, RuleResult
from tieout.gate.table_rules import TestedRules
from tieout.model.errors import TieoutError
from tieout.model.records import TableId
from tieout.model.schema import Table

Connect = Callable[[], Database]


def with_own_rules_only(config: GateConfig, name: TableId, default_schema: str) -> GateConfig:
    """The config's other tables are no part of a run on a file."""
    own = {entry: rules for entry, rules in config.rules.items() if names_table(entry, name, default_schema)}
    return replace(config, rules=own)


def with_parents_fetched(
    rules: Sequence[Rule], connect: Connect | None, space: FileSpace, file: Table, own: Table | None = None
) -> tuple[list[Rule], TestedRules]:
    """The rules that can run in the workspace, and the errors of the others.

    ``own`` is the table that the file is judged by, if there is one.
    """
    runnable, failed = [], TestedRules()
    for rule in rules:
        test = rule.test
        if not isinstance(test, References) or (own is None and test.parent.casefold() == file.name.casefold()):
            runnable.append(rule)
            continue
        if connect is None:
            advice = "Pass --connection, or set TIEOUT_CONNECTION."
            _fail(rule, TieoutError("config", f"Its parent is in a database, and there is none. {advice}"), failed)
            continue
        database = connect()
        try:
            runnable.append(HeldKeys(database, space, file).with_copied_parent(rule, test, database.catalog(()), own))
        except TieoutError as error:
            database.recover_from(error)
            _fail(rule, error, failed)
    return runnable, failed


def _fail(rule: Rule, error: TieoutError, failed: TestedRules) -> None:
    failed.errors[rule] = TieoutError(error.type, f"{rule.title} could not run. {error.message}")
    failed.results.append(RuleResult(table="", name=rule.name, passed=False, error=error.message))


def joined(tested: TestedRules, failed: TestedRules) -> TestedRules:
    return replace(tested, results=[*tested.results, *failed.results], errors=tested.errors | failed.errors)
