"""Widen a page's Content-Security-Policy by as much as the banner needs."""

from django.http import HttpResponseBase


def permit(response: HttpResponseBase, stylesheet: str, script: str, nonce: str) -> None:
    """Let the banner's stylesheet, script and form through the page's policy."""
    for header in ("Content-Security-Policy", "Content-Security-Policy-Report-Only"):
        if header in response:
            policies = response[header].split(",")
            response[header] = ", ".join(_widened(policy, stylesheet, script, nonce) for policy in policies)


def _widened(policy: str, stylesheet: str, script: str, nonce: str) -> str:
    directives: dict[str, list[str]] = {}
    for name, *sources in filter(None, map(str.split, policy.split(";"))):
        directives.setdefault(name.lower(), sources)
    if "default-src" in directives:
        directives.setdefault("style-src", directives["default-src"])
        directives.setdefault("script-src", directives["default-src"])
    needed = {"style-src": stylesheet, "style-src-elem": stylesheet, "script-src": script, "script-src-elem": script}
    for name, source in (needed | {"form-action": "'self'"}).items():
        if name not in directives:
            continue
        sources = directives[name]
        # A nonce would cancel 'unsafe-inline', so it is used only where addresses count for nothing.
        added = f"'nonce-{nonce}'" if source == script and "'strict-dynamic'" in sources else source
        directives[name] = [*(each for each in sources if each not in ("'none'", added)), added]
    return "; ".join(" ".join([name, *sources]) for name, sources in directives.items())
