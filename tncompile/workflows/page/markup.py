"""HTML in which every value is escaped, unless it is itself markup."""

from collections.abc import Iterable, Sequence
from html import escape
from string.templatelib import Interpolation, Template


class Markup(str):
    """Text that is safe to put in a page."""


def _escaped(item: Interpolation[object]) -> str:
    if isinstance(item.value, Markup):
        return item.value
    # A file's name may hold bytes that are no text.
    return escape(format(item.value, item.format_spec)).encode(errors="replace").decode()


def html(*templates: Template) -> Markup:
    return Markup(
        "".join(it if isinstance(it, str) else _escaped(it) for t in templates for it in t)
    )


def together(parts: Iterable[Markup]) -> Markup:
    return Markup("\n".join(parts))


def _cell(value: object) -> Template:
    """Only a long text may be broken over lines, so that no number is."""
    return t'<td class="long">{value}</td>' if len(str(value)) > 40 else t"<td>{value}</td>"


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> Markup:
    lines = [html(*(t"<th>{it}</th>" for it in head))] if head else []
    lines += (html(*map(_cell, row)) for row in rows)
    body = together(html(t"<tr>{it}</tr>") for it in lines)
    return html(t'<div class="wide"><table>{body}</table></div>')
