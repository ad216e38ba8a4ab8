// Runs Jest on the files that its arguments name, and reports each case as it begins and ends.
// ../events.rs describes the file `plan` and the events. A step is *settled* if the plan says to
// pass over it, because an earlier start of this runner has dealt with it.
//
// Jest's reporters hear of a case only after it has ended, which it may never do. A test
// environment hears of every step at once, so Jest also loads this file as that.

const fs = require("node:fs");

const EVENTS = 3;
const MAX_DETAILS = 2000;
/** This is how long Jest gives a case that states no timeout. */
const USUAL_MS = 5000;
/** Jest counts real time, which includes waiting for a core, so its own timers must never fire. */
const NEVER_MS = 2 ** 31 - 1;

const { writeSync } = fs;
const [caseMs, stepMs, ...settledIds] = fs.readFileSync(`${__dirname}/plan`, "utf8").split("\n");
const settled = new Set(settledIds);
/** @type {Map<JestNode, string>} */
const ids = new Map();
let file = "";

/** @param {string} event @param {object} fields */
function send(event, fields = {}) {
  /** @type {(key: string, value: unknown) => unknown} */
  const wellFormed = (_, value) => (typeof value === "string" ? `${Buffer.from(value)}` : value);
  writeSync(EVENTS, `${JSON.stringify({ event, ...fields }, wellFormed)}\n`);
}

/** @param {number} milliseconds */
function startClock(milliseconds) {
  writeSync(EVENTS, `\x1e${Math.ceil(milliseconds)}\n`);
}

/** Returns one of Jest's packages, from wherever the image has them. @param {string} name */
function locate(name) {
  const folders = (process.env.PATH ?? "").split(":").map((folder) => `${folder}/jest`);
  const programs = folders.filter((it) => fs.existsSync(it)).map((it) => fs.realpathSync(it));
  return require.resolve(name, { paths: [__dirname, ...programs] });
}

/** @param {string} text */
function clipped(text) {
  const lines = text.split("\n").filter((line) => !/^ +at (?!.*\/app\/)/.test(line));
  const kept = lines.join("\n");
  const half = MAX_DETAILS / 2;
  return kept.length > MAX_DETAILS ? `${kept.slice(0, half)}\n...\n${kept.slice(-half)}` : kept;
}

/** Jest may pair an error with the place that defined its test. @param {unknown} error */
function detailsOf(error) {
  const thrown = Array.isArray(error) ? (error[0] ?? error[1]) : error;
  return clipped(String(thrown?.stack ?? thrown));
}

/** Announces the suites and cases in a block. @param {JestNode} block @param {string[]} suites */
function announce(block, suites) {
  const parent = ids.get(block);
  block.children?.forEach((child, index) => {
    const id = `${parent}/${index}`;
    ids.set(child, id);
    const kind = child.children ? "suite" : "case";
    send("found", { id, parent, kind, suites, class: "test", name: child.name });
    announce(child, [...suites, child.name]);
  });
}

/** Takes over the timeout of a test or a hook. @param {JestNode} step @param {JestState} state */
function restartClock(step, state) {
  if (step.timeout !== NEVER_MS) step.stated = step.timeout;
  if (state.testTimeout !== NEVER_MS) state.stated = state.testTimeout;
  step.timeout = NEVER_MS;
  state.testTimeout = NEVER_MS;
  startClock(step.stated ?? (Number(caseMs) || state.stated || USUAL_MS));
}

/** @param {JestNode | undefined} node @returns {boolean} */
function isSettled(node) {
  return node !== undefined && (settled.has(ids.get(node) ?? "/") || isSettled(node.parent));
}

/** @param {JestEvent} event @param {JestState} state */
function follow({ name, test, hook }, state) {
  const id = (test && ids.get(test)) ?? "";
  const suite = hook?.type?.endsWith("All") && hook.parent && ids.get(hook.parent);
  if (name === "run_start") {
    ids.set(state.rootDescribeBlock, `${file}/`);
    send("found", { id: `${file}/`, kind: "suite", name: "" });
    announce(state.rootDescribeBlock, []);
    send("leave", { id: file });
  } else if (name === "hook_start" && hook) {
    if (suite) send("hook", { id: suite });
    restartClock(hook, state);
  } else if (suite) {
    send("leave", { id: suite });
    startClock(0);
  } else if (!test) {
    return;
  } else if (isSettled(test)) {
    test.mode = "skip";
  } else if (name === "test_start") {
    send("begin", { id });
  } else if (name === "test_fn_start") {
    restartClock(test, state);
  } else if (name === "test_skip" || name === "test_todo") {
    send("end", { id, status: "skipped" });
  } else if (name === "test_done") {
    const details = test.errors.map(detailsOf).join("\n");
    send("end", { id, status: test.errors.length > 0 ? "failed" : "passed", details });
    startClock(0);
  }
}

/** Only the assignment can have put these files here. @returns {JestConfig} */
function assignmentsSettings() {
  const files = ["js", "cjs", "json"].map((ending) => `/app/jest.config.${ending}`);
  const found = files.find((name) => fs.existsSync(name));
  return found ? require(found) : {};
}

/** @param {JestConfig} given */
function environmentFor({ testEnvironment = "node" }) {
  const name = `jest-environment-${testEnvironment.replace("jest-environment-", "")}`;
  /** @type {{TestEnvironment: new () => object}} */
  const { TestEnvironment } = require(locate(name));
  return class extends TestEnvironment {
    handleTestEvent = follow;
  };
}

/** @param {JestConfig} given */
function settingsFrom(given) {
  // With this, `import` and `export` work as they do in a project that has Babel's usual preset.
  const plugins = [];
  try {
    plugins.push(locate("@babel/plugin-transform-modules-commonjs"));
  } catch {
    // An image need not have it.
  }
  // A file that uses neither must not get a module's strict mode.
  const options = { babelrc: false, configFile: false, sourceType: "unambiguous", plugins };
  const babel = [locate("babel-jest"), options];
  return JSON.stringify({
    transform: { "^/app/.*\\.[cm]?js$": babel },
    ...given,
    rootDir: "/app",
    testEnvironment: __filename,
    testTimeout: NEVER_MS,
    testMatch: ["**/*"],
    testRegex: [],
    cacheDirectory: `${__dirname}/cache`,
    collectCoverage: false,
    reporters: [],
  });
}

async function main() {
  const given = assignmentsSettings();
  module.exports = environmentFor(given);
  /** @type {Jest} */
  const { runCLI } = require(locate("jest"));
  const config = settingsFrom(given);
  const options = { config, runInBand: true, runTestsByPath: true, ci: true, silent: true };
  send("ready");
  for (file of process.argv.slice(2)) {
    send("found", { id: file, kind: "file", name: file });
    if (settled.has(file)) continue;
    send("begin", { id: file });
    startClock(Number(stepMs));
    const only = { ...options, watchman: false, _: [`/app/${file}`] };
    const { results } = await runCLI(only, ["/app"]);
    const failure = results.testResults.find((it) => it.testExecError)?.failureMessage ?? "";
    // Around a syntax error, Jest puts a page of advice on its settings and then Babel's own source.
    const details = clipped(/^ *SyntaxError: .*\n\n(.*\|.*\n)*/m.exec(failure)?.[0] ?? failure);
    send("end", { id: file, status: failure ? "failed" : "passed", details });
  }
  send("done");
}

process.env.FORCE_COLOR = "0";
main().then(
  // A server or a timer that the tested code left running must not keep the run going.
  () => process.exit(0),
  (error) => {
    writeSync(2, `${detailsOf(error)}\n`);
    send("cause", { cause: "unusable" });
    process.exit(1);
  },
);
