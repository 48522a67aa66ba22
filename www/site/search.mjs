// Pagefind's index of the pages that mark a body for it, and its scripts.
import { close, createIndex } from "pagefind";

/** Pagefind reports failures in its results. */
async function succeeded(call) {
  const result = await call;
  if (result.errors.length > 0) throw new Error(`Pagefind failed: ${result.errors.join("\n")}`);
  return result;
}

export async function buildSearch(files) {
  try {
    const { index } = await succeeded(createIndex());
    for (const [url, content] of files) {
      if (url.endsWith(".html") && content.includes(" data-pagefind-body")) {
        await succeeded(index.addHTMLFile({ url, content: String(content) }));
      }
    }
    const made = await succeeded(index.getFiles());
    return new Map(made.files.map(({ path, content }) => [`pagefind/${path}`, content]));
  } finally {
    await close();
  }
}
