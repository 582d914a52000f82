// Rewrites table.go from the newest @pydantic/genai-prices, or from the version
// given as the argument. Needs Node and npm.
import { execSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";

const catalogue = "@pydantic/genai-prices";
const vendors = [
  { name: "anthropic", theirs: "anthropic", family: /^claude-(?!2|v)/ },
  { name: "gemini", theirs: "google", family: /^gemini-(?!1\.|pro$|(pro|flash)-1\.)/ },
  { name: "openai", theirs: "openai", family: /^(gpt-|o\d|chatgpt-|codex-)/ },
];
// Models billed for more than text tokens, or at whatever their host charges.
const leftOut = /image|vision|audio|realtime|live|omni|tts|transcribe|embedding|search|instruct|oss|\.ft-|:/;
// The shapes are those that price.go knows, each with a sample.
const shapes = {
  "": "",
  "-YYYYMMDD": "-20251231",
  "-YYYY-MM-DD": "-2025-12-31",
  "-MM-YYYY": "-12-2025",
  "-MM-DD": "-12-31",
  "-NNN": "-001",
};
const vendorShapes = {
  anthropic: ["", "-YYYYMMDD"],
  gemini: ["", "-MM-YYYY", "-MM-DD", "-NNN"],
  openai: ["", "-YYYY-MM-DD"],
};
const vendorSuffixes = { anthropic: ["", "-latest"], gemini: ["", "-preview"], openai: [""] };
const rateKeys = ["input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok"];

/** The whole ids that a match rule spells out. */
function literals(rule) {
  const parts = rule.or ?? rule.and;
  if (parts) return parts.flatMap(literals);
  const text = rule.equals ?? rule.starts_with ?? rule.contains ?? rule.ends_with;
  return text && /^[a-z][a-z0-9.-]*[a-z0-9]$/.test(text) ? [text] : [];
}

/**
 * The catalogue matches by prefix, which would give a new model its neighbour's
 * price. Only ids that it names, and their dated forms, are kept.
 */
function idsOf(library, vendor, model) {
  const resolves = (id) => library.calcPrice({}, id, { providerId: vendor.theirs })?.model.id === model.id;
  const ids = new Set();
  for (const stem of [model.id, ...literals(model.match)]) {
    if (leftOut.test(stem) || /flash-(0|exp|thinking)$/.test(stem)) continue;
    // Anthropic's own ids have no dots, and put the family first from version 4 on.
    if (vendor.name === "anthropic" && /\.|^claude-[4-9]|sonnet-3|-20\d\d$/.test(stem)) continue;
    const final = /latest|\d{4}|-\d\d-\d\d$/.test(stem);
    for (const suffix of final || stem.includes("preview") ? [""] : vendorSuffixes[vendor.name]) {
      for (const shape of final || suffix === "-latest" ? [""] : vendorShapes[vendor.name]) {
        if (shape === "-NNN" && (stem + suffix).includes("preview")) continue;
        if (shape.startsWith("-MM") && !(stem + suffix).includes("preview")) continue;
        if (resolves(stem + suffix + shapes[shape]) && matchesAsWritten(model.match, stem + suffix + shapes[shape])) {
          ids.add(stem + suffix + shape);
        }
      }
    }
  }
  return [...ids];
}

/** The library also guesses, by dropping or respelling dates; a guess is not a price. */
function matchesAsWritten(rule, id) {
  if (rule.or) return rule.or.some((part) => matchesAsWritten(part, id));
  if (rule.and) return rule.and.every((part) => matchesAsWritten(part, id));
  if (rule.regex) return new RegExp(rule.regex).test(id);
  if (rule.starts_with) return id.startsWith(rule.starts_with);
  if (rule.ends_with) return id.endsWith(rule.ends_with);
  if (rule.contains) return id.includes(rule.contains);
  return id === rule.equals;
}

/** The prices in force on the date, and those announced for later. */
function periods(model, date) {
  const all = (Array.isArray(model.prices) ? model.prices : [{ prices: model.prices }]).map((period) => {
    if (period.constraint && period.constraint.type !== "start_date") {
      throw new Error(`${model.id}: cannot express a price of type ${period.constraint.type}`);
    }
    return { from: period.constraint?.start_date ?? "", prices: period.prices };
  });
  const current = all.findLast((period) => period.from <= date);
  return [{ ...current, from: "-" }, ...all.filter((period) => period.from > date)];
}

function rows({ from, prices }) {
  const starts = new Set(rateKeys.flatMap((key) => prices[key]?.tiers?.map((tier) => tier.start) ?? []));
  const rateAbove = (rate, above) => rate?.tiers?.findLast((tier) => tier.start <= above)?.price ?? rate?.base ?? rate ?? "-";
  return [0, ...starts]
    .sort((a, b) => a - b)
    .map((above) => ["rates", from, above, ...rateKeys.map((key) => rateAbove(prices[key], above))].join(" "));
}

async function table(library, date) {
  const providers = await library.waitForUpdate();
  const lines = [];
  for (const vendor of vendors) {
    for (const model of providers.find((provider) => provider.id === vendor.theirs).models) {
      if (!vendor.family.test(model.id) || leftOut.test(model.id)) continue;
      const ids = idsOf(library, vendor, model);
      const kept = periods(model, date);
      if (ids.length === 0 || !kept.every(({ prices }) => prices.input_mtok && prices.output_mtok)) continue;
      lines.push([vendor.name, ...ids].join(" "), ...kept.flatMap(rows));
    }
  }
  return lines.join("\n");
}

const wanted = process.argv[2] ?? "latest";
if (!/^[\w.-]+$/.test(wanted)) throw new Error(`${wanted} is not a version`);
const folder = mkdtempSync(join(tmpdir(), "sweep-prices-"));
try {
  const npm = (args) => execSync(`npm ${args}`, { cwd: folder, encoding: "utf8" });
  const { version, time } = JSON.parse(npm(`view ${catalogue}@${wanted} version time --json`));
  npm(`install --prefix . --ignore-scripts --no-audit --no-fund ${catalogue}@${version}`);
  const library = createRequire(join(folder, "index.js"))(catalogue);
  const date = time[version].slice(0, 10);
  writeFileSync(
    new URL("table.go", import.meta.url),
    `// Code generated by generate.mjs; DO NOT EDIT.

package price

// Date is the day on which the built-in prices were published.
const Date = "${date}"

// Source credits the catalogue that the figures come from.
const Source = "${catalogue} ${version} (MIT, Pydantic Services Inc.)"

const table = \`${await table(library, date)}
\`
`,
  );
} finally {
  rmSync(folder, { recursive: true });
}
