"""Widen a page's Content-Security-Policy by as much as the banner needs."""

from django.http import HttpResponseBase


def permit(response: HttpResponseBase, stylesheet: str) -> None:
    """Let the banner's stylesheet and form through the page's policy. A nonce or hash would cancel 'unsafe-inline'."""
    for header in ("Content-Security-Policy", "Content-Security-Policy-Report-Only"):
        if header in response:
            response[header] = ", ".join(_widened(policy, stylesheet) for policy in response[header].split(","))


def _widened(policy: str, stylesheet: str) -> str:
    directives: dict[str, list[str]] = {}
    for name, *sources in filter(None, map(str.split, policy.split(";"))):
        directives.setdefault(name.lower(), sources)
    if "default-src" in directives:
        directives.setdefault("style-src", directives["default-src"])
    for name, source in (("style-src", stylesheet), ("style-src-elem", stylesheet), ("form-action", "'self'")):
        if name in directives:
            directives[name] = [*(each for each in directives[name] if each not in ("'none'", source)), source]
    return "; ".join(" ".join([name, *sources]) for name, sources in directives.items())
