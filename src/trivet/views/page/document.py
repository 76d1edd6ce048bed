"""Pages that are whole in themselves. Their policy lets in their own style and script, by hash, and nothing else."""

import base64
import functools
import hashlib
from importlib import resources

from jinja2 import BaseLoader, ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from trivet.text import some
from trivet.views import wording
from trivet.views.lines import visible


def shown(text: str) -> str:
    """As on a terminal, whatever could hide or reorder text is spelt out."""
    return visible(text.replace("\r\n", "\n"))


def environment(*loaders: BaseLoader) -> Environment:
    """Every value that its templates print is escaped and `shown`, unless it is Markup."""
    jinja = Environment(
        loader=ChoiceLoader([*loaders, PackageLoader(__package__)]),
        autoescape=True,
        finalize=lambda value: shown(value) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    jinja.globals.update(asset=asset, policy=policy)
    words = (wording.counted, wording.duration, wording.dollars, wording.cost, wording.tokens, some)
    jinja.filters.update({word.__name__: word for word in words}, when=wording.moment)
    return jinja


@functools.cache
def asset(*names: str) -> Markup:
    return Markup("".join(resources.files(__package__).joinpath("static", name).read_text("utf-8") for name in names))


def policy(style: str, script: str, *, served: bool = False) -> str:
    reach = "img-src data: 'self'; connect-src 'self'" if served else "img-src data:"
    own = f"style-src {_hashed(style)}; script-src {_hashed(script)}"
    return f"default-src 'none'; {own}; {reach}; base-uri 'none'; form-action 'none'"


def _hashed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
