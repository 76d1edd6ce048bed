"""The ways in which work stops short, shared by every layer."""


class SetupError(Exception):
    """Wrong usage or set-up. The message names the cause and the cure; the command exits 2."""


class Unverifiable(Exception):
    """Nothing could show the work right or wrong, so the run ends `unverified`."""


class LimitReached(Exception):
    """A cap on cost or time was reached, so the run ends `failed` and can be resumed."""


class MissingExtra(SetupError):
    def __init__(self, user: str, extra: str) -> None:
        super().__init__(
            f"{user} needs trivet's `{extra}` extra. In trivet's clone, install it as you did before, "
            "with every extra: uv tool install '.[all]', or pip install '.[all]'"
        )
