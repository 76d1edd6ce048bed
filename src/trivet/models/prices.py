"""What a model costs and how much it holds: the user's settings first, then the published lists."""

from contextlib import suppress

from genai_prices import Usage as ListedUsage
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import AbstractUsage

from trivet.models.history import size
from trivet.models.model import DEFAULT_WINDOW, Request
from trivet.models.providers import Endpoint
from trivet.records.messages import Reply

CHARACTERS_A_TOKEN = 3  # few, so that a guess errs on the side of the cap on cost


class Tariff:
    def __init__(self, endpoint: Endpoint) -> None:
        self._options = endpoint.options
        self._listed = None
        # A name alone says nothing of the price: local servers answer to the names of hosted models.
        with suppress(LookupError):
            self._listed = get_snapshot().find_provider_model(
                endpoint.model, None, endpoint.provider.vendor, endpoint.url
            )

    @property
    def window(self) -> int:
        return self.known_window or DEFAULT_WINDOW

    @property
    def known_window(self) -> int | None:
        return self._options.window or (self._listed[1].context_window if self._listed else None)

    @property
    def priced(self) -> bool:
        return bool(self._options.price or self._listed)

    def guess(self, request: Request, reply: Reply) -> float | None:
        """For a server that reports no usage, whose replies would otherwise never reach the cap on cost."""
        read = len(request.system) + sum(tool.size for tool in request.tools) + sum(map(size, request.messages))
        written = size(reply) + sum(len(piece.thought) for piece in (reply.echo.pieces if reply.echo else ()))
        return self.cost(
            ListedUsage(input_tokens=read // CHARACTERS_A_TOKEN, output_tokens=written // CHARACTERS_A_TOKEN)
        )

    def cost(self, usage: AbstractUsage, billed: float | None = None) -> float | None:
        """`billed` is what the server says that it charged."""
        tokens = ListedUsage.from_raw(usage)
        if price := self._options.price:
            return price.of(*map(float, (tokens.input_tokens, tokens.cache_read_tokens, tokens.output_tokens)))
        if billed is None and self._listed:
            provider, model = self._listed
            return float(model.calc_price(tokens, provider).total_price)
        return billed
