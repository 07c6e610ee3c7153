"""Which connection a command on a dbt project uses."""

from pathlib import Path

from tieout import settings
from tieout.dbt_project.artifacts import RunResults
from tieout.dbt_project.profiles import connection_url, find_profiles
from tieout.dbt_project.project import Project
from tieout.model.errors import TieoutError


def chosen_connection(
    given: str | None, project: Project, folder: str | Path | None, target: str | None, *, use_default: bool = True
) -> str | None:
    """The profile comes before a saved connection, which may well be another database than dbt built in.

    None stands for the connection that is set in the environment or saved.
    """
    if given is not None or settings.variable("TIEOUT_CONNECTION"):
        return given
    profiles = find_profiles(project, folder)
    if profiles and project.setting("profile"):
        return connection_url(project, profiles, target, use_default=use_default)
    if "connection" not in settings.saved():
        message = f"No dbt profile was found for {project.folder}. Set DBT_PROFILES_DIR, or pass --connection."
        raise TieoutError("config", message)
    return None


def profiles_dir_of(results: RunResults) -> str | None:
    """Artifacts travel between machines, and the folder that they name may not."""
    return results.profiles_dir if Path(results.profiles_dir or "", "profiles.yml").exists() else None
