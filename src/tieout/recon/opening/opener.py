"""Opening the datasets that a request names: tables, queries or files, with their filters."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tieout import settings
from tieout.engines.base import Engine
from tieout.engines.registry import open_engine
from tieout.engines.run import Run
from tieout.engines.urls import parse_connection
from tieout.engines.workspace import Workspace
from tieout.model.connection import Connection
from tieout.model.errors import TieoutError
from tieout.model.frame import Frame
from tieout.model.names import shown
from tieout.model.schema import Column, Kind
from tieout.model.typed_text import TypedText
from tieout.recon.arguments import TRANSFORM_FLAGS, assigned, transforms_of
from tieout.recon.opening.needs import filters_of, needs_of
from tieout.recon.opening.streamed_sides import side_within_reach
from tieout.recon.request import ReconcileRequest
from tieout.recon.roles import ROLES, SOURCE, TARGET
from tieout.sources.database import find_table, open_query, query_relation, within_reach
from tieout.sources.dataset import Dataset
from tieout.sources.file_datasets import open_files, text_dataset
from tieout.sources.files import find_files, has_file_ending, is_file_name, is_remote
from tieout.sources.lakes import lake_format
from tieout.sources.needs import Needs
from tieout.sources.places import open_place
from tieout.sources.read_options import read_options_of
from tieout.sources.text.header import MAX_COLUMNS, Expected, loose_name
from tieout.sources.text.reader import TextFiles, read_beside, read_both
from tieout.sql.relation import Relation
from tieout.sql.text import Params

if TYPE_CHECKING:
    from tieout.sql.file_references import FileReferences


def connection_of(request: ReconcileRequest, role: str) -> Connection:
    url = getattr(request, f"{role}_connection")
    if url is None:
        url = settings.variable(f"TIEOUT_{role.upper()}_CONNECTION")
    if url is None:
        url = request.connection
    # The URL is parsed anew, since TIEOUT_SCOPE would give two databases one name.
    return parse_connection(settings.connection(url).url)


class Opener:
    """Opens the datasets of one request. Those with the same connection share it, and so its snapshot."""

    def __init__(self, request: ReconcileRequest, workspace: Workspace, session: Run) -> None:
        """The connections belong to ``session``, and close with it."""
        self._request = request
        self._session = session
        self._workspace = workspace
        self._params = assigned(request.param, "--param")
        self._used_params: set[str] = set()
        self._engines: dict[str, Engine] = {}
        queries = {role: getattr(request, f"{role}_query") for role in ROLES}
        self._queries = {role: _labelled(text, role) for role, text in queries.items() if text is not None}

    @property
    def queries(self) -> dict[str, str]:
        """The text of each side that is a query, by its role."""
        return {role: text for role, (_, text) in self._queries.items()}

    def open_all(self) -> list[Dataset]:
        """The source, the target, and the ledger of keys if the request names one."""
        datasets = list(self._open_both())
        if self._request.expect_keys is not None:
            ledger = self._find(self._request.expect_keys, ROLES[TARGET], Needs())
            ledger = ledger if isinstance(ledger, Dataset) else self._read_beside(ledger, datasets)
            datasets.append(within_reach(ledger, [column.name for column in ledger.columns]))
        return datasets

    def _open_both(self) -> tuple[Dataset, Dataset]:
        # Databases are opened first, since one of them may become the workspace.
        opened: dict[str, Dataset | TextFiles] = {}
        for role in sorted(ROLES, key=self._turn_to_open):
            opened[role] = self._open(role, list(opened.values()))
        both = self._read_text_files(opened[ROLES[SOURCE]], opened[ROLES[TARGET]])
        for dataset in both:
            _check_columns(dataset)
        source, target = (self._filtered(dataset, role) for dataset, role in zip(both, ROLES, strict=True))
        are_the_same_rows = source.origin == target.origin and _filter_texts(source) == _filter_texts(target)
        source = side_within_reach(source, self._request, SOURCE)
        target = side_within_reach(target, self._request, TARGET)
        source, target = self._transformed(source, SOURCE, target), self._transformed(target, TARGET, source)
        if unused := sorted(set(self._params) - self._used_params):
            advice = f"Write :{unused[0]} in a filter or query."
            raise TieoutError("usage", f"--param {shown(unused[0])} is not used. {advice}")
        if are_the_same_rows and source.made == target.made:
            raise TieoutError("usage", "The source and the target are the same rows, which proves nothing. Check both.")
        return source, target

    def _turn_to_open(self, role: str) -> tuple[bool, bool]:
        """A query over files comes last, since the other side shows which of their columns are text."""
        return self._files_in_query(role) is not None, self._is_file(getattr(self._request, role))

    def _open(self, role: str, others: Sequence[Dataset | TextFiles]) -> Dataset | TextFiles:
        name, needs = getattr(self._request, role), needs_of(self._request, role)
        if needs.as_of is not None and not (self._is_file(name) and lake_format(str(name))):
            raise TieoutError("usage", f"--{role}-as-of needs a Delta or an Iceberg table as the {role}.")
        if role in self._queries:
            return self._query(role, [other for other in others if isinstance(other, Dataset)])
        found = self._find(name, role, needs)
        return found if isinstance(found, Dataset) else replace(found, may_stay_unstored=_reads_plainly(self._request))

    def _engine(self, role: str) -> Engine:
        connection = connection_of(self._request, role)
        if connection.url not in self._engines:
            self._engines[connection.url] = open_engine(connection, self._session)
            self._workspace.offer(self._engines[connection.url])
        return self._engines[connection.url]

    # Tables, queries and files

    def _find(self, name: str | Path | Frame, role: str, needs: Needs) -> Dataset | TextFiles:
        """A frame, files, or a table on the connection of the side with this role."""
        if isinstance(name, Frame):
            # That module loads Arrow, which many runs do not need.
            from tieout.sources.frames.datasets import frame_dataset

            return frame_dataset(name, f"({role} frame)", self._workspace)
        text = str(name)
        if not self._is_file(name):
            return self._table(text, role)
        if is_remote(text) or lake_format(text):
            return open_place(text, needs, self._workspace)
        try:
            files = find_files(text, self._workspace)
        except TieoutError:
            # A table's name may hold a slash too.
            if "://" not in text and self._is_table(text, role):
                return self._table(text, role)
            raise
        could_be_a_table = isinstance(name, str) and "/" not in text
        if could_be_a_table and self._is_table(text, role):
            advice = f"Write ./{text}, or quote the table's parts."
            raise TieoutError("usage", f"{shown(text)} is both a file and a table. {advice}")
        return open_files(text, files, self._workspace, needs.may_read)

    def _is_file(self, name: str | Path | Frame | None) -> bool:
        if isinstance(name, Frame):
            return True
        if name is None or not self._request.allow_files:
            return False
        return isinstance(name, Path) or is_file_name(name)

    def _is_table(self, name: str, role: str) -> bool:
        try:
            self._engine(role).resolve(name)
        except TieoutError:
            self._workspace.run.check()
            return False
        return True

    def _table(self, name: str, role: str) -> Dataset:
        try:
            return find_table(self._engine(role), name)
        except TieoutError as error:
            may_mean_a_file = self._request.allow_files and has_file_ending(name)
            if may_mean_a_file and error.type in ("not_found", "usage"):
                raise TieoutError("not_found", f"No file or table {shown(name)}. Check the path.") from None
            raise

    def _query(self, role: str, others: Sequence[Dataset]) -> Dataset:
        label, text = self._queries[role]
        flag, references = f"--{role}-query", self._files_in_query(role)
        engine = self._workspace.engine if references else self._engine(role)
        query = query_relation(engine, text, flag, self._values_of)
        if references is None:
            return open_query(engine, self._with_typed_text(query, engine), label=label, flag=flag)
        from tieout.sources.file_queries import QueriedFiles

        files = QueriedFiles(references, self._text_names(others), read_options_of(self._request), self._workspace)
        relation = self._with_typed_text(files.around(query), engine)
        try:
            return files.described_in(open_query(engine, relation, label=label, flag=flag), query)
        except TieoutError as error:
            raise files.explained(error) from None

    def _files_in_query(self, role: str) -> "FileReferences | None":
        """What a side's query reads, if that is files. A connection to DuckDB reads files by its own rules."""
        if role not in self._queries or not self._request.allow_files:
            return None
        with suppress(TieoutError):
            if connection_of(self._request, role).engine == "duckdb":
                return None
        # That module loads the SQL parser, which most runs do not need.
        from tieout.sql.file_references import file_references

        _, text = self._queries[role]
        return file_references(text, lambda name: has_file_ending(name) or name.endswith("*"))

    def _text_names(self, others: Sequence[Dataset]) -> set[str]:
        """The loose names of the columns that these datasets hold as text, and of those that are mapped to them."""
        names = {loose_name(column.name) for other in others for column in other.columns if column.kind == Kind.TEXT}
        for old, new in assigned(self._request.map, "--map").items():
            if names & {loose_name(old), loose_name(new)}:
                names |= {loose_name(old), loose_name(new)}
        return names

    # Text files

    def _read_text_files(self, source: Dataset | TextFiles, target: Dataset | TextFiles) -> tuple[Dataset, Dataset]:
        """Text files are read last, since the other side's column names show where their header is."""
        if isinstance(source, Dataset):
            return source, target if isinstance(target, Dataset) else self._read_beside(target, [source])
        if isinstance(target, Dataset):
            return self._read_beside(source, [target]), target
        workspace = self._workspace
        grids = read_both(source, target, read_options_of(self._request), self._mapped_names(), workspace)
        return text_dataset(source, grids[SOURCE], workspace), text_dataset(target, grids[TARGET], workspace)

    def _read_beside(self, text: TextFiles, others: Sequence[Dataset]) -> Dataset:
        names = {loose_name(column.name) for other in others for column in other.columns}
        expected = Expected(self._mapped_names() | names, certain=True)
        grids = [other.grid for other in others if other.grid]
        grid = read_beside(text, read_options_of(self._request), expected, grids, self._workspace)
        return text_dataset(text, grid, self._workspace)

    def _mapped_names(self) -> frozenset[str]:
        mapped = assigned(self._request.map, "--map")
        made = (name for role in (SOURCE, TARGET) for name in transforms_of(self._request, role))
        return frozenset(loose_name(name) for name in (*mapped, *mapped.values(), *made))

    # Filters and transforms

    def _transformed(self, dataset: Dataset, role: int, other: Dataset) -> Dataset:
        given = transforms_of(self._request, role)
        if not given:
            return dataset
        # That module loads the SQL parser, which most runs do not need.
        from tieout.recon.opening.transforms import Transforms

        transforms = Transforms.of(dataset, given, TRANSFORM_FLAGS[role], self._values_of)
        if dataset.grid is None:
            return transforms.on_a_relation(dataset)
        return transforms.on_text_files(
            dataset, self._text_names([other]), read_options_of(self._request), self._workspace
        )

    def _filtered(self, dataset: Dataset, role: str) -> Dataset:
        filtered = dataset.filtered(filters_of(self._request, role), self._values_of)
        relation = self._with_typed_text(filtered.relation, dataset.engine, dataset.columns)
        return replace(filtered, relation=relation).with_kinds_inferred()

    def _with_typed_text(self, relation: Relation, engine: Engine, columns: Sequence[Column] = ()) -> Relation:
        used = {name: value for name, value in self._params.items() if name in relation.params}
        texts = {name: str(value) for name, value in used.items() if isinstance(value, TypedText)}
        if not texts:
            return relation
        # That module loads the SQL parser, which most runs do not need.
        from tieout.recon.opening.typed_parameters import with_text_where_it_meets_text

        return with_text_where_it_meets_text(relation, engine, columns, texts)

    def _values_of(self, names: frozenset[str]) -> Params:
        if missing := sorted(names - set(self._params)):
            advice = f"Pass --param {missing[0]}=VALUE."
            raise TieoutError("usage", f"The SQL uses :{missing[0]}, which has no value. {advice}")
        self._used_params |= names
        values = {name: self._params[name] for name in names}
        return {name: value.meaning if isinstance(value, TypedText) else value for name, value in values.items()}


def _reads_plainly(request: ReconcileRequest) -> bool:
    """Whether nothing that is asked for needs a text file's cells stored, with the numbers of their rows."""
    has_sql = any(filters_of(request, role) or transforms_of(request, at) for at, role in enumerate(ROLES))
    has_number_marks = request.decimal_comma or request.thousands
    return not (has_sql or has_number_marks or request.expect_keys or request.dry_run)


def _labelled(query: str, role: str) -> tuple[str, str]:
    """What reports call a query, and its text."""
    if not query.startswith("@"):
        return f"({role} query)", query
    # That module loads the YAML parser, which most runs do not need.
    from tieout.config_file import read_text

    return query, read_text(query[1:], "query")


def _check_columns(dataset: Dataset) -> None:
    if not dataset.columns:
        raise TieoutError("query", f"{dataset.label} has no column that can be read. Check the view, and the grants.")
    if len(dataset.columns) > MAX_COLUMNS:
        limit = f"{dataset.label} is over the limit of {MAX_COLUMNS:,} columns"
        raise TieoutError("limit", f"{limit}. Select fewer in a query.")


def _filter_texts(dataset: Dataset) -> set[str]:
    return {" ".join(text.split()) for text in dataset.relation.filters}
