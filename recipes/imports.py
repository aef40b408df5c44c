"""A user's own code, named on the command line."""

import pkgutil
import sys
from typing import Any

from camenv import InputError


def import_named(name: str, what: str) -> Any:
    sys.path.insert(0, "")  # As `python -m` would.
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"{name} cannot be imported ({error}); give MODULE:NAME of {what}") from None
