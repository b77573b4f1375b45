// On each page of a recording. It marks what the page sends, so that the server can refuse that once the recording has
// ended and its cookie is gone: see api/browser/marks.py.
(() => {
  "use strict";
  const mark = `cowscore_page=${document.currentScript.dataset.recording}`;
  const hasEnded = () => !document.cookie.split("; ").includes(mark);

  // A read is marked only after the end, to keep addresses clean. Some sites write on a GET.
  function marked(address, method) {
    const url = URL.canParse(address, document.baseURI) && new URL(address, document.baseURI);
    const reads = /^(get|head|dialog)$/i.test(method || "get");
    if (url.origin !== location.origin || url.search.includes(mark) || (reads && !hasEnded())) return address;
    url.search += (url.search ? "&" : "") + mark;
    return url.href;
  }

  // A field called "action" or "method" hides the form's property of that name, so these read attributes.
  function markForm(form, button) {
    const [holder, name] = button?.hasAttribute("formaction") ? [button, "formaction"] : [form, "action"];
    const method = button?.getAttribute("formmethod") || form.getAttribute("method");
    const before = holder.getAttribute(name) || location.href, after = marked(before, method);
    if (after === before) return;
    holder.setAttribute(name, after);
    if (/^post$/i.test(method)) return;
    const [field, value] = mark.split("="); // a GET form replaces its address's query
    form.append(Object.assign(document.createElement("input"), {type: "hidden", name: field, value}));
  }

  function wrap(owner, name, change) {
    const original = owner[name];
    owner[name] = function (...given) {
      return original.apply(this, change.call(this, given) || given);
    };
  }

  addEventListener("submit", (event) => markForm(event.target, event.submitter), true);
  addEventListener("click", (event) => {
    const link = event.target.closest?.("a[href]:not([href^='#'])");
    if (link) link.setAttribute("href", marked(link.getAttribute("href")));
  }, true);
  wrap(HTMLFormElement.prototype, "submit", function () { markForm(this); });
  wrap(XMLHttpRequest.prototype, "open", ([method, address, ...rest]) => [method, marked(address, method), ...rest]);
  wrap(Navigator.prototype, "sendBeacon", ([address, ...rest]) => [marked(address, "post"), ...rest]);

  const send = fetch;
  window.fetch = async (target, options) => {
    if (!(target instanceof Request)) return send(marked(target, options?.method), options);
    const request = new Request(target, options), address = marked(request.url, request.method);
    if (address === request.url) return send(request);
    const {method, headers, credentials, cache, redirect, referrer, referrerPolicy, signal, keepalive} = request;
    const body = /^(GET|HEAD)$/.test(method) ? null : await request.arrayBuffer();
    return send(address, {method, headers, body, credentials, cache, redirect, referrer, referrerPolicy, signal, keepalive});
  };

  function refresh() {
    document.getElementById("cowscore-banner")?.classList.toggle("cowscore-ended", hasEnded());
    const room = document.getElementById("cowscore-room"); // below the page's own end, so its last buttons can be reached
    if (!room) return;
    room.style.cssText = "display: none";
    room.style.cssText = `position: absolute; top: ${document.documentElement.scrollHeight}px`;
  }
  for (const name of ["load", "pageshow", "focus", "resize", "visibilitychange"]) addEventListener(name, refresh);
})();
