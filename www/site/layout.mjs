// What surrounds each page of the manual: the masthead, search, the list of pages, and the page's contents.
import { addressOn } from "./links.mjs";

/** By their paths on the site. */
export const ASSETS = {
  "manual/icon.svg": "www/icon.svg",
  "manual/base.css": "www/styles/base.css",
  "manual/manual.css": "www/styles/manual.css",
};

/** A page with fewer can be taken in at a glance. */
const LEAST_SECTIONS = 4;

function contents(headings) {
  const sections = headings.filter(({ level }) => level === 2);
  if (sections.length < LEAST_SECTIONS) return "";
  const items = sections.map(({ id, text }) => `<li><a href="#${id}">${text.replace(/<\/?a\b.*?>/g, "")}</a></li>`);
  return `<nav class="contents" aria-label="On this page" data-pagefind-ignore><ul>${items.join("")}</ul></nav>`;
}

/** Only prose is searched, and not source files. */
export function layOut({ page, pages, isProse, body, headings }) {
  const to = (target) => addressOn(page, target);
  const item = ({ title, page: target }) =>
    `<li><a href="${to(target)}"${target === page ? ' aria-current="page"' : ""}>${title}</a></li>`;
  const at = pages.findIndex((each) => each.page === page);
  const next = at < 0 ? undefined : pages[at + 1];
  const onward = next
    ? `<p data-pagefind-ignore>Next: <a rel="next" href="${to(next.page)}">${next.title}</a></p>`
    : "";
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${headings[0].text.replace(/<.*?>/g, "")}</title>
<link rel="icon" href="${to("manual/icon.svg")}">
<link rel="stylesheet" href="${to("pagefind/pagefind-component-ui.css")}">
<link rel="stylesheet" href="${to("manual/base.css")}">
<link rel="stylesheet" href="${to("manual/manual.css")}">
<script defer src="${to("pagefind/pagefind-component-ui.js")}"></script>
<header class="masthead">
<p class="brand"><img src="${to("manual/icon.svg")}" alt="" width="24" height="24">bucket-lease</p>
<nav aria-label="Site">
<a href="${to("index.html")}">Demo</a>
<a href="${to("manual/index.html#manual")}">Manual</a>
<a href="${to("reference/index.html")}">Reference</a>
</nav>
</header>
<div class="page">
<pagefind-searchbox placeholder="Search the manual and the reference" show-sub-results hide-shortcut></pagefind-searchbox>
<main${isProse ? " data-pagefind-body" : ""}>${body.replace("</h1>", (end) => end + contents(headings))}${onward}</main>
<nav class="pages" aria-label="Manual"><ul>${pages.map(item).join("")}</ul></nav>
</div>
</html>
`;
}
