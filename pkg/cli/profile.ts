// An AWS profile, read as AWS's CLI reads it. A setting that was missed could send requests to another store.
import { readAwsFiles, sectionKey } from "./aws-files.js";
import { usageError } from "./exit.js";
import { quote } from "./output.js";
import { placeVar } from "./variables.js";

/** Settings that are often left empty, and so take in what is indented below them. No service has such a name. */
const NO_SERVICE = /^((cli|aws|sso|role)_\w+|region|output)$/;
const looseTitle = (key: string) =>
  decodeURIComponent(key)
    .toLowerCase()
    .replace(/^profile[\s._:-]+/, "");

/** `chosen` is the value of --profile. */
export async function loadProfile(chosen: string | undefined) {
  if (chosen === "") throw usageError("--profile is empty. Give a profile's name.");
  const name = chosen ?? placeVar("AWS_PROFILE") ?? "default";
  const { sections, namesAsWritten, asSdkReads, written } = await readAwsFiles();
  const key = sectionKey(undefined, name);
  const title = `The profile ${quote(name)}`;
  if (name !== "default" && !Object.hasOwn(sections, key)) {
    const where = `[profile ${name}] in AWS's config file, or [${name}] in its credentials file`;
    throw usageError(
      `${title}, from ${chosen ? "--profile" : "AWS_PROFILE"}, does not exist. Correct it, or add ${where}.`,
    );
  }
  const settings = sections[key] ?? {};

  // Each file has its own form of title, and AWS skips any other.
  const isRead = (file: string, found: string) =>
    file === "config" ? found === "default" || found.startsWith("profile.") : found === key;
  const skipped = written.filter((it) => !isRead(it.file, it.key) && looseTitle(it.key) === name.toLowerCase());
  const retitle = ({ file, key: found }: (typeof written)[number]) => {
    const right = file === "config" && name !== "default" ? `profile ${name}` : name;
    return `In AWS's ${file} file, write [${right}], not [${decodeURIComponent(found).replace(/^profile\./, "profile ")}].`;
  };

  /** AWS's CLI takes neither capitals nor a colon in a nested setting. */
  function under(service: string, section: string, setting: string): string | undefined {
    const value = sections[section]?.[`${service}.${setting}`];
    if (value === namesAsWritten[section]?.[`${service}.${setting}`]) return value;
    throw usageError(`${title} needs "${service} =" and the "${setting} =" under it in lower case, each with =.`);
  }

  /** AWS's tools would pass over it, and address AWS. */
  function refuseMissedEndpoint(service: string, services: string): undefined {
    const section = skipped.find(({ body }) => /^\s*(\w*endpoint|services)/im.test(body));
    if (section) throw usageError(`${title} has an endpoint that AWS's tools skip. ${retitle(section)}`);
    const spelling = new RegExp(`^(aws)?(${service})?endpoints?(ur[li].*)?(${service})?$`);
    for (const each of [key, services].flatMap((where) => Object.keys(sections[where] ?? {}))) {
      const [setting = "", parent] = each.split(".").reverse();
      const isOurs = parent === undefined || parent.startsWith(service) || NO_SERVICE.test(parent);
      if (!isOurs || !spelling.test(setting.replace(/[\s_-]/g, ""))) continue;
      // Only its first word: with no "=", the rest is the URL.
      const found = `${quote(setting.split(" ")[0] ?? "")}${parent ? ` under "${parent} ="` : ""}`;
      throw usageError(
        `${title} has ${found}, which AWS's tools skip. Write "endpoint_url =" in line with the profile's other ` +
          `settings, or indented under "${service} =".`,
      );
    }
  }

  return {
    name,
    title,
    settings,
    /** For an error about a missing setting. */
    skippedSection: skipped[0] ? ` ${retitle(skipped[0])}` : "",
    /** A setting that the AWS SDK would miss, for its capitals, colon or indent. A stray line of a secret has no `_`. */
    missedBySdk: Object.keys(settings).find((each) => each.includes("_") && settings[each] !== asSdkReads[key]?.[each]),
    endpoint(service: string): string | undefined {
      const services = sectionKey("services", settings.services ?? "");
      if (settings.services && !sections[services]) {
        throw usageError(`${title} needs [services ${settings.services}], which AWS's config file lacks. Add it.`);
      }
      return (
        under(service, services, "endpoint_url") ??
        under(service, key, "endpoint_url") ??
        settings.endpoint_url ??
        refuseMissedEndpoint(service, services)
      );
    },
    addressing(): "path" | "virtual" | undefined {
      const style = under("s3", key, "addressing_style");
      if (style === "path" || style === "virtual") return style;
      if (style === "auto" || (style ?? settings.addressing_style) === undefined) return undefined;
      throw usageError(`${title} needs its addressing_style indented under "s3 =", as path, virtual or auto.`);
    },
  };
}
export type Profile = Awaited<ReturnType<typeof loadProfile>>;
