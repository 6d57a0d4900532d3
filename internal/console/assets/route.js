// Addresses within the console: #/page/name?parameters.

/** Parameters may be lists; empty ones are left out. */
export function href(page, name, parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([key, values]) => [values].flat().filter(Boolean).map((value) => [key, value]));
  return `#/${page}${name ? `/${encodeURIComponent(name)}` : ''}${pairs.length ? `?${new URLSearchParams(pairs)}` : ''}`;
}

export function current() {
  const [, page = '', name = '', query] = location.hash.match(/^#\/([^/?]*)\/?([^?]*)\??(.*)$/) ?? [];
  return { page, name: new URLSearchParams(`name=${name}`).get('name'), query: new URLSearchParams(query) };
}

export function go(...address) {
  location.hash = href(...address);
}
