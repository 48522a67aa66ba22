// AWS's config and credentials files, rewritten so that the SDK's loader reads them as AWS's CLI does.
import { readFile } from "node:fs/promises";
import { externalDataInterceptor, getHomeDir, parseKnownFiles } from "@smithy/core/config";
import { usageError } from "./exit.js";
import { quote } from "./output.js";
import { placeVar } from "./variables.js";

// The loader skips three things that the CLI accepts: spaces in a section's title, capitals in a name, and `name: value`.
// It also drops an empty section, so each gets one setting.
const TITLE = /^[^\S\n]*\[ *(?:(profile|services) +)?(["']?)(.+?)\2 *\].*/gm;
const NAME = /^([ \t]*[\w .-]*\w)[ \t]*[:=]/gm;

type Texts = Record<string, string>;

export const sectionKey = (kind: string | undefined, name: string) =>
  `${kind ? `${kind}.` : ""}${encodeURIComponent(name)}`;
const withPlainTitles = (text: string) =>
  text.replace(TITLE, (_, kind, __, name) => `[${sectionKey(kind, name)}]\n_=_`);
const withPlainNames = (text: string) => text.replace(NAME, (_, name: string) => `${name.toLowerCase()} =`);

/**
 * For the CLI a line is nested if it is deeper than the setting above it; for the loader, if it is indented at all.
 * The CLI also refuses a line that is no setting, where the loader would skip it.
 */
function withPlainIndents(path: string, text: string): string {
  let [inSection, depth] = [false, Number.POSITIVE_INFINITY];
  const rewrite = (line: string, index: number) => {
    const indent = line.search(/\S/);
    if (/^\s*([#;]|$)/.test(line) || (indent > depth && !line.match(TITLE))) return line;
    if (line.match(TITLE)) [inSection, depth] = [true, Number.POSITIVE_INFINITY];
    else if (inSection && /^\s*[^[=:\s][^=:]*[=:]/.test(line)) depth = indent;
    else throw usageError(`Line ${index + 1} of ${quote(path)} is neither a [title] nor a "name = value" under one.`);
    return line.trimStart();
  };
  return text.split("\n").map(rewrite).join("\n");
}

function parse(texts: Texts, rewrite = (text: string) => text) {
  for (const [file, text] of Object.entries(texts)) externalDataInterceptor.interceptFile(file, rewrite(text));
  return parseKnownFiles({ configFilepath: "config", filepath: "credentials" });
}

export async function readAwsFiles() {
  const [given, texts]: [Texts, Texts] = [{}, {}];
  for (const [file, variable] of Object.entries({
    config: "AWS_CONFIG_FILE",
    credentials: "AWS_SHARED_CREDENTIALS_FILE",
  })) {
    const path = (placeVar(variable) ?? `~/.aws/${file}`).replace(/^~(?=[\\/])/, getHomeDir);
    // AWS's tools also take a file that they cannot open as empty.
    const text = (await readFile(path, "utf8").catch(() => "")).replace(/\r\n?/g, "\n");
    if (text.includes("\0")) throw usageError(`${quote(path)} is not UTF-8 text. Save it as UTF-8.`);
    given[file] = withPlainTitles(text);
    texts[file] = withPlainTitles(withPlainIndents(path, text));
  }
  return {
    sections: await parse(texts, withPlainNames),
    /** With their capitals and colons. */
    namesAsWritten: await parse(texts),
    /** What the SDK's providers will find. */
    asSdkReads: await parse(given),
    /** Every section, those that AWS skips included. */
    written: Object.entries(texts).flatMap(([file, text]) =>
      [...text.matchAll(/^\[(.*)\]\n((?:(?!\[).*\n?)*)/gm)].map(([, key = "", body = ""]) => ({ file, key, body })),
    ),
  };
}
