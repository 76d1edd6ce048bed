"""Every kind of event, for reading a journal back."""

import functools
import operator

from trivet.records import app_events, events, pair_events

_KINDS = {
    kind
    for module in (events, app_events, pair_events)
    for kind in vars(module).values()
    if isinstance(kind, type) and issubclass(kind, events.Event)
} - {events.Event, events.Step, events.Spoken}

AnyEvent = functools.reduce(operator.or_, sorted(_KINDS, key=lambda kind: kind.__name__))
