"""Faults that the user can mend. They are shown as a message, never as a traceback."""


class GeoStyleError(Exception):
    """A fault whose message names the place, the cause and the cure."""


class InputError(GeoStyleError):
    """An input file that cannot be used as it is."""

    def __init__(self, source: str, problem: str, line: int | None = None) -> None:
        place = source if line is None else f"{source}, line {line}"
        super().__init__(f"{place}: {problem}")


class PassingError(GeoStyleError):
    """A fault that may be gone if the work is tried again, such as the network's."""


class MissingExtraError(GeoStyleError):
    """A setting needs an optional dependency that is not installed."""

    def __init__(self, setting: str, extra: str) -> None:
        super().__init__(
            f"`{setting}` needs the `{extra}` extra. In GeoStyle's checkout, run "
            f"`make install EXTRAS={extra}`."
        )
