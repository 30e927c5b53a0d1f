"""The published layout: every row as a full grid of sessions by events."""

import torch

from ordinate.members.history.layout import Layout


def as_grid(packed):
    """Spell out each weighted blank of a packed batch as that many blanks."""
    copies = packed.session_weight.long()
    sessions = torch.arange(len(copies)).repeat_interleave(copies)
    order = packed.session_of_event.argsort(stable=True)
    events = order.repeat_interleave(packed.event_weight.long()[order])
    events = events.view(len(copies), -1)[sessions]
    places = events.flatten()
    session_of_event = torch.arange(len(sessions)).repeat_interleave(events.shape[1])
    row_of_session = packed.row_of_session[sessions]
    row_of_token = torch.cat([torch.arange(len(packed.context)), row_of_session])
    return packed._replace(
        categories=packed.categories[places],
        numbers=packed.numbers[places],
        outcomes=packed.outcomes[places],
        event_weight=torch.ones(len(places)),
        session_of_event=session_of_event,
        session_weight=torch.ones(len(sessions)),
        recency=packed.recency[sessions],
        row_of_session=row_of_session,
        by_session=Layout.of(session_of_event.numpy(), "cpu"),
        by_row=Layout.of(row_of_token.numpy(), "cpu"),
    )
