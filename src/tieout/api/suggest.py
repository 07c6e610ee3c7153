"""``suggest``. It reads the database and never opens the store."""

from tieout import settings
from tieout.engines.registry import open_engine
from tieout.engines.run import Run
from tieout.gate.collect.database import Database
from tieout.gate.config import read_gate_config
from tieout.gate.suggest.result import SuggestRequest, SuggestResult
from tieout.gate.suggest.run import suggest_rules
from tieout.model.request import takes


@takes(SuggestRequest)
def suggest(request: SuggestRequest) -> SuggestResult:
    """Find the rules that hold now. The result's ``text`` is a ``tables:`` section, or a data contract."""
    connection, config = settings.connection(request.connection), read_gate_config(request.config)
    now = settings.now().timestamp()
    with Run(request) as run:
        result = run.do(lambda: suggest_rules(Database(open_engine(connection, run)), request, config, now))
        run.check()
    return result
