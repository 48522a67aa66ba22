import { Command, Option } from "commander";
import { isDirectoryBucket, type SharedFlags } from "../connection.js";
import { usageError } from "../exit.js";
import { RepeatableOption } from "../options.js";
import { print, printJson, printNotice, quote } from "../output.js";
import { xmlLines } from "../xml.js";
import { corsRule } from "./cors-rule.js";
import { refuseOtherStores } from "./other-stores.js";

const HOW_TO_APPLY = {
  aws: "aws s3api put-bucket-cors --bucket BUCKET --cors-configuration file://FILE",
  console: "the CORS editor of the S3 console or the R2 dashboard",
  wrangler: "wrangler r2 bucket cors set BUCKET --file FILE",
  xml: "a PutBucketCors request",
};

interface CorsFlags extends SharedFlags {
  origin?: string[];
  metadata?: string[];
  format: keyof typeof HOW_TO_APPLY;
}

/** A browser sends no path and no default port, and the store compares the text. */
function parseOrigin(given: string): string {
  if (given === "*") return given;
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (url?.protocol === "http:" || url?.protocol === "https:") return url.origin;
  throw usageError("--origin takes a page's address with its scheme, such as https://app.example.com, or '*'.");
}

function metadataHeader(name: string): string {
  if (!/^[\w.-]+$/.test(name)) throw usageError(`--metadata takes one name, such as author, not ${quote(name)}.`);
  return name.toLowerCase().replace(/^(x-amz-meta-)?/, "x-amz-meta-");
}

export const cors = new Command("cors")
  .description(
    "Print the CORS rule that a browser needs. Nothing is sent. Applying it replaces the bucket's own rules.",
  )
  .addOption(new RepeatableOption("--origin <URL>", "The page's origin. Default: any.", parseOrigin))
  .addOption(new RepeatableOption("--metadata <NAME>", "A metadata name that your objects have.", metadataHeader))
  .addOption(
    new Option("--format <TOOL>", "What will apply it. console is S3's or R2's editor.")
      .choices(Object.keys(HOW_TO_APPLY))
      .default("aws"),
  )
  .action((flags: CorsFlags) => {
    refuseOtherStores("cors", flags);
    const { format, origin: origins = ["*"] } = flags;
    if (format === "xml" && flags.json) throw usageError("Give --json or --format xml, not both.");
    if (isDirectoryBucket(flags)) throw usageError("A directory bucket has no CORS. Use a general purpose bucket.");
    const whole = corsRule(origins, flags.metadata, Object.keys(Object.fromEntries(flags.writeHeader ?? [])));
    const { AllowedMethods: methods, AllowedHeaders: headers, ExposeHeaders: exposed, MaxAgeSeconds } = whole;

    if (format === "wrangler") {
      const allowed = { origins, methods, headers };
      printJson({ rules: [{ allowed, exposeHeaders: exposed, maxAgeSeconds: MaxAgeSeconds }] });
    } else if (format === "xml") {
      const rule = { AllowedOrigin: origins, AllowedMethod: methods, AllowedHeader: headers, ExposeHeader: exposed };
      print(...xmlLines({ CORSConfiguration: { CORSRule: { ...rule, MaxAgeSeconds } } }));
    } else {
      printJson(format === "console" ? [whole] : { CORSRules: [whole] });
    }
    if (!flags.json) {
      printNotice(false, `This replaces the bucket's CORS rules. Apply it with ${HOW_TO_APPLY[format]}`);
      if (!flags.origin) printNotice(false, "It allows any page that has keys. Narrow that with --origin.");
    }
  });
