"""``tieout mcp``."""

from typing import Any

import click

from tieout.cli.options import reporting
from tieout.model.errors import TieoutError


@click.command()
@click.option("--connection", metavar="URL", help="Default: TIEOUT_CONNECTION, else the one that connect saved.")
@click.option("--store", metavar="PATH|URL", help="Default: TIEOUT_STORE, else the saved one, else in TIEOUT_HOME.")
@click.option("--config", metavar="PATH", help="The file with a tables: section. Default: ./tieout.yml.")
@click.option("--timeout", metavar="DURATION", help="Cancel a tool's queries after this long, such as 5m.")
@click.option("--max-bytes", metavar="SIZE", help="Refuse to bill more than this, where the engine can tell.")
@reporting
def mcp(output: str, error_exit_code: int, **fields: Any) -> int:
    """Serve the checks to an AI client, over the Model Context Protocol on stdio.

    Example: tieout mcp --timeout 5m
    """
    try:
        from tieout.mcp_server.server import serve
    except ImportError:
        message = "The MCP SDK is not installed. Install tieout with its extra: tieout[mcp]."
        raise TieoutError("missing_driver", message) from None
    serve(**fields)
    return 0
