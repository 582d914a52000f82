// Grades one promptfoo assertion, as a command check of sweep. Written by `sweep init --from`.
// The assertion is the argument, as JSON, and the trial is on stdin. Exit 0 passes, 1 fails, and 2 is an error.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { isDeepStrictEqual } from "node:util";

/**
 * @typedef {string | {file: string, function: string}} Script
 * @typedef {{type: string, value?: unknown, threshold?: number, weight?: number, config?: object,
 *   transforms?: Script[], assert?: Assertion[], parse?: boolean}} Assertion
 * @typedef {{answer?: string, cost_usd: number | null, duration_ms: number, row: Record<string, string>,
 *   steps: {kind: string, text: string}[]}} Trial
 * @typedef {{pass: boolean, score: number, reason?: string}} Grade
 */

/** A fault that no answer could avoid, and so an error and not a failure. */
class Broken extends Error {}

/** @param {Assertion} assertion @param {Trial} trial */
function contextOf(assertion, trial) {
  const vars = JSON.parse(trial.row.__vars || "{}");
  const prompt = trial.steps.find((step) => step.kind === "user")?.text;
  const context = { vars, prompt, test: { vars }, config: assertion.config };
  for (const name of ["provider", "providerResponse", "logProbs", "trace", "metadata"]) {
    Object.defineProperty(context, name, {
      get() {
        throw new Broken(`only promptfoo has context.${name}`);
      },
    });
  }
  return context;
}

/** @param {Script} script @returns {Promise<Function>} */
async function javascript(script) {
  try {
    if (typeof script !== "string") {
      const module = await import(pathToFileURL(resolve(script.file)).href);
      const found = script.function ? (module[script.function] ?? module.default[script.function]) : module.default;
      return (found.default ?? found).bind(undefined);
    }
    const code = script.trim();
    const declares = /^(const|let|var)\s/.test(code);
    let body = code;
    if (!script.trimEnd().includes("\n") && !(declares && /;\s*return\b/.test(code))) {
      body = declares ? `return eval(${JSON.stringify(code)})` : `return ${code}`;
    }
    const run = new Function("output", "context", "process", body);
    const mainModule = { require: createRequire(import.meta.url) };
    return (/** @type {unknown} */ output, /** @type {object} */ context) =>
      run(output, context, Object.create(process, { mainModule: { value: mainModule } }));
  } catch (error) {
    throw new Broken(`the script cannot be loaded: ${error}`);
  }
}

const pythonCaller = `
import dataclasses, json, math, os, runpy, sys, textwrap
script, default, output, context = json.load(sys.stdin)
try:
    if isinstance(script, str):
        body = script if "\\n" in script else "return " + script
        exec("def main(output, context):\\n" + textwrap.indent(body, "    "))
    else:
        sys.path.insert(0, os.path.dirname(os.path.abspath(script["file"])))
        main = runpy.run_path(script["file"])[script["function"] or default]
except Exception as error:
    sys.exit("the script cannot be loaded: %r" % error)
try:
    result = main(output, context)
    if hasattr(result, "__await__"):
        result = __import__("asyncio").run(result)
    reply = {"result": dataclasses.asdict(result) if dataclasses.is_dataclass(result) else result}
except ImportError as error:
    sys.exit(repr(error))
except Exception as error:
    reply = {"thrown": repr(error)}
print("\\n" + json.dumps(reply, default=lambda value: value.item()))
`;

/** @param {Script} script @param {string} entry the function to call by default @returns {Function} */
function python(script, entry) {
  return (/** @type {unknown} */ output, /** @type {object} */ context) => {
    const input = JSON.stringify([script, entry, output, context]);
    const program = process.env.PROMPTFOO_PYTHON || "python3";
    const ran = spawnSync(program, ["-B", "-c", pythonCaller], { input, encoding: "utf8", maxBuffer: 1 << 26 });
    if (ran.status !== 0) throw new Broken(`${program}: ${ran.error ?? ran.stderr}`);
    const reply = JSON.parse(ran.stdout.trimEnd().split("\n").at(-1) ?? "");
    if (reply.thrown) throw new Error(reply.thrown);
    return reply.result;
  };
}

/** @param {Script} script */
const isPython = (script) => typeof script !== "string" && script.file.endsWith(".py");

/** @param {string} text @returns {{value: unknown} | undefined} */
function parsed(text) {
  try {
    return { value: JSON.parse(text) };
  } catch {
    return undefined;
  }
}

/** @param {string} text */
function holdsObject(text) {
  for (let start = text.indexOf("{"); start >= 0; start = text.indexOf("{", start + 1)) {
    // Any object has one within it, or is itself one, that holds no other.
    const innermost = /\{(?:"(?:\\.|[^"\\])*"|[^"{}])*\}/y;
    innermost.lastIndex = start;
    if (parsed(innermost.exec(text)?.[0] ?? "")) return true;
  }
  return false;
}

/** @param {string} a @param {string} b */
function editDistance(a, b) {
  let above = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 0; i < a.length; i++) {
    const row = [i + 1];
    for (let j = 0; j < b.length; j++) {
      row.push(Math.min(row[j] + 1, above[j + 1] + 1, above[j] + (a[i] === b[j] ? 0 : 1)));
    }
    above = row;
  }
  return above[b.length];
}

/** @param {string} kind @param {Assertion} assertion @param {string} text @param {Trial} trial */
function holds(kind, { value, threshold }, text, trial) {
  const fold = (/** @type {unknown} */ item) => (kind[0] === "i" ? String(item).toLowerCase() : String(item));
  const found = (/** @type {unknown} */ item) => fold(text).includes(fold(item));
  switch (kind) {
    case "equals":
      return typeof value === "object" ? isDeepStrictEqual(parsed(text)?.value, value) : text === String(value);
    case "contains":
    case "icontains":
      return found(value);
    case "contains-any":
    case "icontains-any":
      return [value].flat().some(found);
    case "contains-all":
    case "icontains-all":
      return [value].flat().every(found);
    case "starts-with":
      return text.startsWith(String(value));
    case "regex":
      return new RegExp(String(value)).test(text);
    case "is-json":
      return parsed(text) !== undefined;
    case "contains-json":
      return holdsObject(text);
    case "levenshtein":
      return editDistance(text, String(value)) <= (threshold ?? 5);
    case "word-count": {
      const words = text.split(/\s+/).filter(Boolean).length;
      if (typeof value !== "object") return words === Number(value);
      const { min = 0, max = Infinity } = /** @type {{min?: number, max?: number}} */ (value);
      return words >= min && words <= max;
    }
    case "cost":
      if (trial.cost_usd === null) throw new Broken("the cost is unknown; give the model a price");
      return trial.cost_usd <= Number(threshold);
    case "latency":
      return trial.duration_ms <= Number(threshold);
  }
  throw new Broken(`there is no assertion ${kind}`);
}

/** Reads what a script returned. @param {unknown} result @param {Assertion} assertion @returns {Grade} */
function gradeOf(result, { type, threshold }) {
  const negated = type.startsWith("not-");
  const fromPython = type.endsWith("python");
  if (fromPython && typeof result === "string") {
    result = parsed(/^(true|false)$/i.test(result) ? result.toLowerCase() : result)?.value ?? parseFloat(result);
  }
  if (typeof result === "boolean") return { pass: result !== negated, score: Number(result !== negated) };
  if (typeof result === "number" && Number.isFinite(result)) {
    const reached = threshold === undefined ? result > 0 : result >= threshold;
    return { pass: reached !== negated, score: result };
  }
  const given = /** @type {Partial<Grade> & {pass_?: boolean}} */ (result ?? {});
  const pass = given.pass ?? given.pass_;
  if (typeof pass !== "boolean") throw new Error("the script gave no true, false, number or {pass, score, reason}");
  const score = given.score ?? Number(pass);
  const fallsShort = fromPython && threshold !== undefined && score < threshold;
  return { pass: (pass && !fallsShort) !== negated, score, reason: given.reason };
}

/** @param {Assertion} set @param {unknown} output @param {Trial} trial @returns {Promise<Grade>} */
async function gradeSet(set, output, trial) {
  let total = 0;
  let earned = 0;
  let failed;
  for (const member of set.assert ?? []) {
    const weight = member.weight ?? 1;
    const result = await grade(member, output, trial);
    total += weight;
    earned += weight * result.score;
    if (!result.pass && weight > 0) failed = result;
  }
  const score = total > 0 ? earned / total : 0;
  if (set.threshold === undefined) return { pass: !failed, score, reason: failed?.reason };
  return { pass: score >= set.threshold, score, reason: `a score of ${score}, with a threshold of ${set.threshold}` };
}

/** @param {Assertion} assertion @param {unknown} output @param {Trial} trial @returns {Promise<Grade>} */
async function grade(assertion, output, trial) {
  const kind = assertion.type.replace(/^not-/, "");
  if (kind === "assert-set") return gradeSet(assertion, output, trial);
  const context = contextOf(assertion, trial);
  try {
    for (const script of assertion.transforms ?? []) {
      const transform = isPython(script) ? python(script, "get_transform") : await javascript(script);
      output = await transform(output, context);
      if (output === undefined || output === null) throw new Error("the transform gave nothing");
    }
    if (kind === "javascript" || kind === "python") {
      const source = /** @type {Script} */ (assertion.value);
      const inPython = typeof source === "string" ? kind === "python" : isPython(source);
      const script = inPython ? python(source, "get_assert") : await javascript(source);
      return gradeOf(await script(output, context), assertion);
    }
    const text = typeof output === "string" ? output : JSON.stringify(output);
    const pass = holds(kind, assertion, text, trial) === (kind === assertion.type);
    return { pass, score: Number(pass) };
  } catch (error) {
    if (error instanceof Broken) throw error;
    return { pass: false, score: 0, reason: String(error) };
  }
}

try {
  /** @type {Assertion} */
  const assertion = JSON.parse(process.argv[2]);
  /** @type {Trial} */
  const trial = JSON.parse(readFileSync(0, "utf8"));
  const answer = trial.answer ?? "";
  const result = await grade(assertion, (assertion.parse && parsed(answer)?.value) || answer, trial);
  const wanted = result.pass ? "" : `wanted ${assertion.type} ${JSON.stringify(assertion.value ?? "")}`;
  const reason = String(result.reason ?? wanted).slice(0, 1000);
  const mark = { score: Math.min(Math.max(result.score, 0), 1), reason };
  process.stdout.write(`\n${JSON.stringify(mark)}\n`, () => process.exit(result.pass ? 0 : 1));
} catch (error) {
  console.error(String(error));
  process.exit(2);
}
