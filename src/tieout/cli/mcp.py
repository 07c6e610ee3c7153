"""``tieout mcp``."""

from typing import Any

import click

from tieout.cli.options import bytes_flag, connection_flag, reporting, rescan_flag, rules_flag, store_flag
from tieout.model.errors import TieoutError


@click.command()
@connection_flag
@store_flag
@rules_flag
@rescan_flag
@click.option("--timeout", metavar="DURATION", help="Cancel a tool's queries after this long, such as 5m.")
@bytes_flag
@reporting
def mcp(output: str, error_exit_code: int, **fields: Any) -> int:
    """Serve the checks to an AI client, over the Model Context Protocol on stdio.

    Example: tieout mcp --timeout 5m
    """
    try:
        from tieout.mcp_server.server import build_server
    except ImportError:
        message = "The MCP SDK is not installed. Install tieout with its extra: tieout[mcp]."
        raise TieoutError("missing_driver", message) from None
    build_server(**fields).run("stdio")
    return 0
