"""bqemulator, in its own environment, without the extensions that it would download."""

import gc
import re
import sys
from functools import lru_cache

from bqemulator.config import Settings
from bqemulator.server import run_forever
from bqemulator.sql.translator import SQLTranslator
from bqemulator.storage.engine import DuckDBEngine

translate = SQLTranslator.translate


@lru_cache(maxsize=1000)
def translated(sql):
    # It would cast to three places. DuckDB holds 38 digits, so BIGNUMERIC's 76 are out of reach.
    sql = re.sub(r" (BIG)?NUMERIC(?=[,)])", " NUMERIC(38, 9)", sql)
    return translate(SQLTranslator(), sql)


SQLTranslator.translate = lambda self, sql, **_: translated(sql)
DuckDBEngine._load_spatial = lambda self: self._connection.execute("SET GLOBAL autoinstall_known_extensions = false")
gc.set_threshold(200_000)  # collecting as often as by default takes much of the time to parse
run_forever(Settings(rest_port=int(sys.argv[1]), grpc_port=0, enable_format_extensions=False, log_level="warning"))
