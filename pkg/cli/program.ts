// Hands a command line to commander, and adds the rules that commander does not have.
import { readFileSync } from "node:fs";
import { Command, Option } from "commander";
import { erase, sweep } from "./cleanup.js";
import { addSharedOptions } from "./connection.js";
import { doctor } from "./doctor/index.js";
import { exitCodeHelp, usageError } from "./exit.js";
import { RepeatableOption } from "./options.js";
import { print, printJson, quote, WIDTH } from "./output.js";
import { forget, revoke } from "./records.js";
import { cors } from "./rules/cors.js";
import { lifecycle } from "./rules/lifecycle.js";
import { policy } from "./rules/policy.js";
import { run } from "./run/index.js";
import { status } from "./status/index.js";
import { set, take } from "./values.js";

/** What other tools call a command. These get a hint, and are not aliases. */
const SYNONYMS = {
  status: ["list", "ls", "inspect", "show", "get"],
  doctor: ["check"],
  revoke: ["unlock", "release"],
  run: ["lock", "exec"],
  set: ["put", "update"],
  erase: ["delete", "rm"],
  sweep: ["gc", "prune"],
};
const KEYS_HELP = `A TIME needs a unit, as in 500ms, 30s, 5m, 1h30m or 7d.

For S3 and DynamoDB, keys come from --profile, then from AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY
and AWS_SESSION_TOKEN, then from AWS_PROFILE or the default profile. Roles, SSO, credential
processes and --sdk-chain need @aws-sdk/credential-providers, or any AWS SDK client, beside this
package or in the current project. No metadata address is asked unless --sdk-chain or the profile
says so. A table on AWS needs --region, and its endpoint variable is AWS_ENDPOINT_URL_DYNAMODB.

Profiles are read as AWS's CLI reads them, from ~/.aws or from AWS_CONFIG_FILE and
AWS_SHARED_CREDENTIALS_FILE. They can give keys, region, endpoint_url, services, addressing_style
and ignore_configured_endpoint_urls. That last one, or AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=true,
turns off the defaults of --endpoint.

For az://, set AZURE_STORAGE_CONNECTION_STRING. Or give --endpoint or AZURE_STORAGE_ACCOUNT, with
the first that is set of AZURE_STORAGE_KEY, AZURE_STORAGE_SAS_TOKEN and AZURE_STORAGE_TOKEN.

For gs://, set GS_ACCESS_KEY_ID and GS_SECRET_ACCESS_KEY to an HMAC key. Or set a token in
GOOGLE_OAUTH_ACCESS_TOKEN or CLOUDSDK_AUTH_ACCESS_TOKEN. The default of --endpoint is
STORAGE_EMULATOR_HOST. A token is never renewed, so use a key for a run that may outlast one.`;

const subcommandTerm = (command: Command) => `${command.name()} ${command.usage()}`;
const subcommandDescription = (command: Command) => command.description().replace(/\. .*/, ".");

/** Makes commander throw its errors, as one line, instead of printing them and exiting. */
const configured = (command: Command): Command =>
  command
    .helpOption(false)
    .configureHelp({ helpWidth: WIDTH, subcommandTerm, subcommandDescription })
    .configureOutput({ outputError: () => {} })
    .exitOverride(({ message }) => {
      const sentence = message.replace(/^error: (.)/, (_, first: string) => first.toUpperCase());
      throw usageError(sentence.replace(/\n\((Did you mean .*)\)$/, ". $1").replace(/(?<![.?])$/, "."));
    });

const withOptions = (command: Command): Command =>
  addSharedOptions(configured(command)).option("-h, --help", "Show help.").option("-V, --version", "Show the version.");

const program = withOptions(new Command("bucket-lease"))
  .usage("<COMMAND> [options]")
  .description("Fenced leases in a bucket or a table. `bucket-lease COMMAND --help` describes one command.")
  .enablePositionalOptions()
  .helpCommand(false)
  .addHelpText("after", `\n${KEYS_HELP}\n${exitCodeHelp()}`);
for (const command of [doctor, status, revoke, forget, set, take, erase, sweep, run, policy, cors, lifecycle]) {
  program.addCommand(withOptions(command));
}

/** Separates options from words by every command's options, because any may come before the command's name. */
function scan(args: string[]) {
  const scanner = configured(new Command());
  const options: string[] = [];
  const given = new Set<string>();
  const byFlag = new Map(
    program.commands.flatMap((each) => each.options).map((each) => [each.long ?? each.short, each]),
  );
  for (const [flag = "", option] of byFlag) {
    scanner.addOption(new Option(option.flags)).on(`option:${option.name()}`, (value?: string) => {
      // commander would take the next option for a missing value, and the last of two values.
      if (value?.startsWith("--") && !args.includes(`${flag}=${value}`)) throw usageError(`${flag} needs a value.`);
      if (value !== undefined && given.has(flag) && !(option instanceof RepeatableOption)) {
        throw usageError(`${flag} is given twice. Keep one.`);
      }
      given.add(flag);
      options.push(flag, ...(value === undefined ? [] : [value]));
    });
  }
  const { operands, unknown } = scanner.parseOptions(args);
  const words = [...operands, ...unknown.filter((arg) => !arg.startsWith("-"))];
  // Without its value, which commander would print and which may be a secret.
  const unknownFlag = unknown[0]?.match(/^--[^=]*|^-./s)?.[0];
  if (unknownFlag && byFlag.has(unknownFlag)) throw usageError(`${unknownFlag} takes no value.`);
  // Otherwise the value of a misspelt option would be taken for the command's name.
  if (unknownFlag && operands.length === 0) scanner.parse([unknownFlag], { from: "user" });
  return { words, options, given, unknownFlag };
}

function findCommand(name: string): Command {
  const command = program.commands.find((each) => each.name() === name);
  if (command) return command;
  const meant = Object.entries(SYNONYMS).find(([, synonyms]) => synonyms.includes(name))?.[0];
  if (meant) throw usageError(`Unknown command ${quote(name)}. Did you mean ${meant}?`);
  // This throws, with commander's suggestion.
  return program.parse([name], { from: "user" });
}

function printVersion(json: boolean): void {
  const { version } = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8"));
  if (json) printJson({ version });
  else print(version);
}

/** `args` came before the first `--`, and `rest` after it. A command that fails throws, or sets `process.exitCode`. */
export async function runProgram(args: string[], rest: string[], onOutputError: (error: Error) => void): Promise<void> {
  const { words, options, given, unknownFlag } = scan(args);
  const [name, ...operands] = words;
  // Opening standard output can make a pipe that the command of `run` shares non-blocking.
  if (name !== run.name() || (given.has("--help") && rest.length === 0)) process.stdout.on("error", onOutputError);
  // In `run job tar --version`, the option is tar's, and exiting with 0 would pass for having run it.
  const lacksDashes = name === run.name() && operands.length > 1;
  if (name === "help" || args.length + rest.length === 0 || (given.has("--help") && !lacksDashes)) {
    const topic = name === "help" ? operands[0] : name;
    return (topic ? findCommand(topic) : program).outputHelp();
  }
  if (given.has("--version") && !lacksDashes) return printVersion(given.has("--json"));
  if (name === undefined) throw usageError("Name a command. See bucket-lease --help.");

  const command = findCommand(name);
  // The shell has split the text into words, and may have put file names in place of each *.
  if (
    command === run &&
    given.has("--cron") &&
    operands.length > 2 &&
    !/\s/.test(options[options.indexOf("--cron") + 1] ?? "")
  ) {
    throw usageError("Put the text of --cron in quotes, as in --cron '0 6 * * *', and the command to run after --.");
  }
  // commander drops the `--`, so it cannot tell NAME from the first word of the command to run.
  if (command === run && (!rest[0] || (operands.length !== 1 && !unknownFlag))) {
    throw usageError(`Give one NAME, and put the command to run after --. Usage: bucket-lease run ${run.usage()}`);
  }
  await command.parseAsync(unknownFlag ? [unknownFlag] : [...options, "--", ...operands, ...rest], { from: "user" });
}
