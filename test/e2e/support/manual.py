"""The manual's examples, which tests run so that they stay true."""

import re

from .paths import CHECKOUT


def examples(page, language="yaml", title=None):
    """Returns the code blocks of a page under docs/ that are in a language, or have a title."""
    label = f' title="{title}"' if title else r"\b[^\n]*"
    text = (CHECKOUT / "docs" / page).read_text()
    return re.findall(f"^```{language}{label}\n(.*?)^```$", text, re.M | re.S)
