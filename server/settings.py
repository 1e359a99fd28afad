"""The daemon's section of ``.kk/config.toml``."""

from typing import Annotated

from pydantic import Field

from ..operations.settings import Settings


class DaemonSettings(Settings):
    section = "daemon"

    idle_minutes: Annotated[
        float, Field(gt=0, description="The daemon exits after this long without a request.")
    ] = 30
