"""Comparing keys and indexes. Their names do not count, and the target's columns go by the source's names."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tieout.model.declarations import Aspect, Index
from tieout.model.schema import Key
from tieout.recon.schema_diff.catalogs import Catalog, Schemas
from tieout.recon.schema_diff.report import Report
from tieout.recon.schema_diff.result import SchemaDifference

_LOST = "The source's values here never repeat, and nothing in the target keeps them from it."


def compare_keys(schemas: Schemas, report: Report) -> None:
    source_names = {new.name: old.name for old, new in schemas.paired.items()}
    # A column of the target that has no partner must not pass for the source's column of its name.
    for column in schemas.target.table.columns if schemas.target.table else ():
        taken = any(one.name == column.name for one in schemas.paired)
        source_names.setdefault(column.name, f"{column.name} (target)" if taken else column.name)
    old = [key for key in _keys(schemas.source, {}) if schemas.target.declares(_aspect(key))]
    new = _keys(schemas.target, source_names)
    for key in old:
        if not schemas.left_out.intersection(key.columns):
            _compare_key(key, new, schemas, report)
    for key in new:
        is_new = not any(set(key.columns) == set(other.columns) for other in old)
        if is_new and schemas.source.declares(_aspect(key)) and not schemas.left_out.intersection(key.columns):
            report.add(SchemaDifference(",".join(key.columns), "key", None, _key_name(key)))
    if schemas.both_declare("index"):
        _compare_indexes(schemas, source_names, new, report)


def _keys(catalog: Catalog, names: Mapping[str, str]) -> list[Key]:
    """One key for each set of columns, the primary one if there are two."""
    keys: dict[frozenset[str], Key] = {}
    for key in sorted(catalog.table.keys if catalog.table else (), key=lambda key: not key.primary):
        columns = tuple(names.get(name, name) for name in key.columns)
        keys.setdefault(frozenset(columns), replace(key, columns=columns))
    return list(keys.values())


def _aspect(key: Key) -> Aspect:
    return "primary key" if key.primary else "unique key"


def _key_name(key: Key) -> str:
    return _aspect(key) + ("" if key.enforced else ", not enforced")


def _compare_key(key: Key, others: Sequence[Key], schemas: Schemas, report: Report) -> None:
    """Columns never repeat if some of them never do, so a key on fewer columns keeps the guarantee."""
    same = next((other for other in others if set(other.columns) == set(key.columns)), None)
    if same and _key_name(same) == _key_name(key):
        return
    within = [other for other in others if set(other.columns) <= set(key.columns)]
    is_kept = any(other.enforced or not key.enforced for other in within)
    # An engine whose only keys are primary ones enforces none, so declaring the key is all that a user can do.
    if within and not is_kept and not schemas.target.declares("unique key"):
        is_kept = True
        report.notes.append(
            f"The target declares the source's key, but {schemas.target.side.dialect.name} does not enforce it."
        )
    difference = SchemaDifference(",".join(key.columns), "key", _key_name(key), _key_name(same) if same else None)
    report.add(difference, None if is_kept else _LOST)


def _compare_indexes(schemas: Schemas, source_names: Mapping[str, str], keys: Sequence[Key], report: Report) -> None:
    def renamed(index: Index) -> Index:
        return replace(index, columns=tuple(name and source_names.get(name, name) for name in index.columns))

    def counted(indexes: Sequence[Index]) -> Counter[Index]:
        return Counter(index for index in indexes if not schemas.left_out.intersection(index.columns))

    old = counted(schemas.source.declarations.indexes)
    new = counted([renamed(index) for index in schemas.target.declarations.indexes])
    for index in old - new:
        aspect = "key" if index.is_unique else "index"
        is_kept = any(key.enforced and set(key.columns) <= set(index.columns) for key in keys)
        difference = SchemaDifference(_index_columns(index), aspect, _index_name(index), None)
        report.add(difference, _LOST if index.is_unique and not is_kept else None)
    for index in new - old:
        report.add(
            SchemaDifference(_index_columns(index), "key" if index.is_unique else "index", None, _index_name(index))
        )
    if any(index.is_unique for index in old & new):
        report.notes.append("--schema-diff did not compare the expressions or conditions of unique indexes.")


def _index_columns(index: Index) -> str | None:
    return ",".join(name for name in index.columns if name) or None


def _index_name(index: Index) -> str:
    """A condition or an expression may quote a value, so it is not given."""
    words = ["partial"] * index.is_partial + ["unique"] * index.is_unique + ["index"]
    return " ".join(words) + ("" if all(index.columns) else " on an expression")
