"""`reelastic errors`."""

import re
import textwrap
from typing import Annotated

import typer

from reelastic.cli.error_texts import Explanation, explanations, markdown_page
from reelastic.refusals import invalid


def errors(
    code: Annotated[
        str | None,
        typer.Argument(help="Such as 3002 or ThrottlingException, or a whole message."),
    ] = None,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print every code as a Markdown page.")
    ] = False,
) -> None:
    """Explain an error: its cause, its remedy and whether to retry. Without a code, list them."""
    if markdown:
        print(markdown_page(), end="")
    elif code and code.strip():
        for heading, found in _find(code):
            _explain(heading, found)
    else:
        for heading, group in explanations().items():
            width = max(len(each.code) for each in group)
            print(heading)
            for each in group:
                print(f"  {each.code:{width}}  {each.cause}")


def _find(text: str) -> list[tuple[str, Explanation]]:
    """The first code in what may be a whole pasted message, in each API that has it."""
    known = [(heading, each) for heading, group in explanations().items() for each in group]
    for word in re.findall(r"\w+", text):
        if found := [pair for pair in known if _stem(pair[1].code) == _stem(word)]:
            return found
    raise invalid(f"There is no error {text!r}. `reelastic errors` lists them.")


def _stem(code: str) -> str:
    return code.lower().removesuffix("exception")


def _explain(heading: str, error: Explanation) -> None:
    status = f" (HTTP {error.status})" if error.status else ""
    print(f"{error.code}: {error.title}{status}  [{heading}]")
    lines = [("Message", message) for message in error.messages]
    lines += [("Cause", error.cause), ("Remedy", error.remedy), ("Retry", error.retry)]
    for label, text in lines:
        print(
            textwrap.fill(
                f"{label + ':':9}{text}", 100, subsequent_indent=" " * 9, break_on_hyphens=False
            )
        )
