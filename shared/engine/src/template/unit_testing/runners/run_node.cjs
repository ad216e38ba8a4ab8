// Reports each case of one test file as it begins and ends. Node loads this before that file.
// ../events.rs describes the file `plan` and the events. A step is *settled* if the plan says to
// pass over it, because an earlier start of this runner has dealt with it.
//
// Node's reporters hear of a case only on a later turn of the event loop, which never comes if the
// case hangs, and Node cannot be told to skip one case. So this wraps the methods of the runner's
// own class `Test`, which an async hook hands over with the first test that is defined.

const { createHook } = require("node:async_hooks");
const fs = require("node:fs");
const { Readable } = require("node:stream");
const { pathToFileURL } = require("node:url");
const { inspect } = require("node:util");
const { isMainThread } = require("node:worker_threads");

const EVENTS = 3;
const MAX_DETAILS = 2000;
/** How long a server or timer may keep the process alive after its last case. */
const LINGER_MS = 2000;

// These functions are saved now, because tests may replace them with mocks.
const { readFileSync, writeSync } = fs;
const { stringify } = JSON;
const exit = process.exit.bind(process);

const path = process.argv[1] ?? "";
const file = path.slice(process.cwd().length + 1);
const rootId = `${file}/`;
const plan = readFileSync(`${__dirname}/plan`, "utf8");
const [caseMs, stepMs, ...settledIds] = plan.split("\n");
const settled = new Set(settledIds);

/** @type {Map<Test, string>} */
const ids = new Map();
/** @type {Map<Test, {owner: Test, name: string}>} */
const hooks = new Map();
/** @type {Map<Test, number>} */
const timeouts = new Map();
/** The tests, suites and hooks that are running, the oldest first. @type {Test[]} */
let running = [];
/** @type {{owner: Test, name: string} | undefined} */
let hookBeingMade;
/** The parent of all tests, which is known once the first has begun. @type {Test | undefined} */
let root;
let hasLoaded = false;
let hasRunOut = false;

/** @param {string} event @param {object} fields */
function send(event, fields = {}) {
  /** @type {(key: string, value: unknown) => unknown} */
  const wellFormed = (_, value) => (typeof value === "string" ? `${Buffer.from(value)}` : value);
  writeSync(EVENTS, `${stringify({ event, ...fields }, wellFormed)}\n`);
}

/** @param {Test} test */
function isSuite(test) {
  return test.constructor.name === "Suite";
}

/** @param {Test | null} test @returns {number | undefined} */
function statedTimeout(test) {
  return test ? (timeouts.get(test) ?? statedTimeout(test.parent)) : undefined;
}

/** Starts the sandbox's clock anew, with the time limit of the test or hook that began last. */
function restartClock() {
  const test = running.at(-1);
  let milliseconds = Number(stepMs);
  if (test && !isSuite(test)) {
    milliseconds = statedTimeout(test) ?? Number(caseMs);
  } else if (!test && hasLoaded && root?.pendingSubtests.length === 0) {
    send("end", { id: file, status: "passed" });
    milliseconds = LINGER_MS;
  }
  writeSync(EVENTS, `\x1e${Math.ceil(milliseconds)}\n`);
}

/** @param {Test} test @returns {string[]} */
function suitesOf({ parent }) {
  return parent?.parent ? [...suitesOf(parent), parent.name] : [];
}

/**
 * Returns a test's id. The first call also announces the test and its subtests.
 * @param {Test} test @returns {string}
 */
function idOf(test) {
  if (!test.parent) return rootId;
  const parent = idOf(test.parent);
  let id = ids.get(test);
  if (!id) {
    id = `${parent}${test.parent.subtests.indexOf(test)}/`;
    ids.set(test, id);
    const kind = isSuite(test) ? "suite" : "case";
    send("found", { id, parent, kind, suites: suitesOf(test), class: "test", name: test.name });
    test.subtests.forEach(idOf);
  }
  return id;
}

/** @param {TestError} error */
function detailsOf(error) {
  const cause = error.code === "ERR_TEST_FAILURE" ? (error.cause ?? error.message) : error;
  const stack = /** @type {{stack?: unknown}} */ (cause).stack;
  const whole =
    typeof cause === "string" ? cause : typeof stack === "string" ? stack : inspect(cause);
  const lines = whole
    .split("\n")
    .filter((line) => !/^ +at .*(node:|run_node|<anonymous>\))/.test(line));
  const heading = error.failureType === "hookFailed" ? [error.message] : [];
  const text = [...heading, ...lines].join("\n");
  const half = MAX_DETAILS / 2;
  return text.length > MAX_DETAILS ? `${text.slice(0, half)}\n...\n${text.slice(-half)}` : text;
}

/** Returns a test's own result, whatever became of its subtests. @param {Test} test */
function resultOf({ error, isTodo, message, passed, skipped }) {
  if (isTodo) return { status: "skipped", details: message ?? "" };
  if (error && error.failureType !== "subtestsFailed") {
    return { status: "failed", details: detailsOf(error) };
  }
  if (skipped) return { status: "skipped", details: message ?? "" };
  return { status: passed || error ? "passed" : "failed" };
}

/**
 * Notes that a test has begun, and takes over its timeout. Node would count that in real time,
 * which includes waiting for a core.
 * @param {Test} test
 */
function enter(test) {
  if (test.timeout) timeouts.set(test, test.timeout);
  test.timeout = null;
  running.push(test);
  restartClock();
}

/** @param {Test} test */
function leave(test) {
  running = running.filter((other) => other !== test);
  restartClock();
}

/** @param {Test} hook @param {Test} owner @param {string} name @param {() => Promise<void>} run */
async function runHook(hook, owner, name, run) {
  // A hook that runs once belongs to its suite, and not to the case that happens to wait for it.
  const id = name.endsWith("Each") ? undefined : idOf(owner);
  if (id) send("hook", { id });
  enter(hook);
  await run();
  if (id === rootId && name === "after" && hook.error) {
    send("end", { id, status: "failed", details: detailsOf(hook.error) });
  } else if (id) {
    send("leave", { id });
  }
  leave(hook);
}

/** @param {Test} test @param {Test} parent */
async function passOver(test, parent) {
  parent.activeSubtests++;
  await test.buildSuite;
  test.subtests = [];
  test.pass();
  test.postRun();
}

/** @param {Test} prototype */
function wrapRun(prototype) {
  const { run } = prototype;
  prototype.run = function () {
    const hook = hooks.get(this);
    if (hook) return runHook(this, hook.owner, hook.name, () => run.call(this));
    if (!this.parent) return run.call(this);
    root ??= this.parent;
    if (settled.has(idOf(this))) return passOver(this, this.parent);
    if (running.length === 0) send("begin", { id: file });
    send("begin", { id: idOf(this) });
    enter(this);
    return run.call(this);
  };
}

/** @param {Test} prototype */
function wrapTest(prototype) {
  const { createHook, postRun, run } = prototype;
  if (!createHook || !postRun || !run) {
    send("cause", { cause: "unusable" });
    exit(1);
  }
  wrapRun(prototype);
  prototype.createHook = function (name, ...rest) {
    hookBeingMade = { owner: this, name };
    return createHook.call(this, name, ...rest);
  };
  prototype.postRun = function (...rest) {
    if (this.parent) {
      if (!settled.has(idOf(this))) send("end", { id: idOf(this), ...resultOf(this) });
      leave(this);
    }
    return postRun.apply(this, rest);
  };
}

function watchTests() {
  /** @type {Set<string>} */
  const wrapped = new Set();
  /** @type {(id: number, type: string, trigger: number, test: Test) => void} */
  const init = (_id, type, _trigger, test) => {
    if (type !== "Test") return;
    const { name } = test.constructor;
    if (name === "TestHook" && hookBeingMade) hooks.set(test, hookBeingMade);
    if (wrapped.has(name)) return;
    wrapped.add(name);
    if (name === "Test") wrapTest(Object.getPrototypeOf(test));
    if (name === "Suite") wrapRun(Object.getPrototypeOf(test));
  };
  createHook({ init }).enable();
}

/**
 * Reports any attempt to read standard input, and replaces it with a stream that never ends. The
 * end of the real one would call the student's handlers in the middle of some case.
 */
function watchInput() {
  const stdin = Object.assign(new Readable({ read() {} }), { fd: 0 });
  const note = () => send("cause", { cause: "input" });
  stdin.once("newListener", note);
  Object.defineProperty(process, "stdin", { configurable: true, value: stdin });
  fs.readFileSync = (source, options) => {
    if (source === 0 || source === "/dev/stdin") note();
    return readFileSync(source, options);
  };
}

/**
 * Reports why the process ends, and exits with 0 only if every case has run. The shell goes on to
 * the next test file only after a 0.
 */
function watchEnd() {
  process.on("uncaughtExceptionMonitor", () => send("cause", { cause: "error" }));
  process.on("beforeExit", () => {
    // A case is waiting for something that can never happen. Node would cancel all later cases
    // along with it.
    if (running.length > 0 || !hasLoaded) {
      send("cause", { cause: "stuck" });
      exit(1);
    }
    hasRunOut = true;
  });
  process.on("exit", () => {
    const isFinished = hasRunOut && running.length === 0;
    if (isFinished) send("end", { id: file, status: "passed" });
    process.exitCode = isFinished ? 0 : 1;
  });
  setImmediate(async () => {
    // An ES module may wait between the tests that it defines, and fail after some have run.
    if (!process.mainModule) {
      await import(pathToFileURL(path).href).catch((error) => {
        send("end", { id: file, status: "failed", details: detailsOf(error) });
      });
    }
    hasLoaded = true;
    if (running.length === 0) restartClock();
  });
}

function start() {
  send("ready");
  send("found", { id: rootId, kind: "suite", name: "" });
  send("found", { id: file, kind: "file", name: file });
  if (settled.has(rootId)) exit(0);
  send("begin", { id: file });
  restartClock();
  watchTests();
  watchInput();
  watchEnd();
}

// Processes and threads that the tests start must not inherit the option that loads this file.
process.execArgv.length = 0;
if (isMainThread) start();
