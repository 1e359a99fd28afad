// Node loads this before every program. It adds our reporter to Vitest, Jest and `tsx --test`.
"use strict";
const fs = require("fs");
const path = require("path");

const here = (name) => path.join(__dirname, name);

// Opens a report, and takes us out of the environment, since tests may start runners of their own.
function begin(runner) {
  const file = here(`reports/${runner}.${process.pid}${Math.random().toString(36).slice(1)}`);
  fs.writeFileSync(file, "");
  const added = {
    PATH: `${here("bin")}:`,
    // Node's own runner starts a process for each file, which `watchTestFile` must see.
    NODE_OPTIONS: runner === "node" ? "" : `--require="${__filename}"`,
    PYTEST_ADDOPTS: `--junitxml="${here("pytest$PWD/report.xml")}"`,
    KK_EXCHANGE: __dirname,
  };
  for (const [name, text] of Object.entries(added)) {
    process.env[name] = (process.env[name] || "").replace(text, "").trim();
    if (!process.env[name]) delete process.env[name];
  }
  process.env.KK_REPORT = file;
}

// The files to which the run is narrowed, or null. The last is the name of no file.
function chosenFiles(runner) {
  if (!fs.existsSync(here(`only/${runner}`))) return null;
  const lines = (name) => fs.readFileSync(here(name), "utf8").split("\n").slice(0, -1);
  const files = lines(`only/${runner}`).map((file) => path.join(lines("root")[0], file));
  return [...files, here("no-test")];
}

// One failure must not hide what the other tests do.
function withoutBail(args) {
  const isBail = (word) => /^(--bail(=\d+)?|-b)$/.test(word);
  return args.filter((word, at) => !isBail(word) && !(isBail(args[at - 1]) && /^\d+$/.test(word)));
}

// Puts our options after the user's, but before any `--`.
function withOptions(args, options) {
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  return [...withoutBail(args.slice(0, end)), "--bail=0", ...options, ...args.slice(end)];
}

const has = (args, pattern) => args.some((word) => pattern.test(word));

function vitest(args) {
  if (["bench", "init", "list"].includes(args[0])) return args;
  const files = chosenFiles("vitest");
  const options = (files || []).map((file) => path.relative(".", file));
  if (!has(args, /^(--)?(run|watch|no-watch)/)) options.push("--run");
  if (files && !has(args, /^--passWithNoTests/)) options.push("--passWithNoTests");
  if (files) args = args.filter((word) => !/^--coverage(\.enabled)?(=true)?$/.test(word));
  if (files && !has(args, /^--(no-)?coverage/)) options.push("--coverage.enabled=false");
  if (!has(args, /^--reporter/)) options.push("--reporter=default");
  begin("vitest");
  return withOptions(args, [...options, `--reporter=${here("vitest.mjs")}`]);
}

function jest(args) {
  if (has(args, /^--(listTests|showConfig|clearCache|init)$/)) return args;
  const files = chosenFiles("jest");
  const patterns = (files || []).map((file) => file.replace(/[[\]\\^$*+?(){}|]/g, "\\$&"));
  const options = files ? [...patterns, "--passWithNoTests", "--coverage=false"] : [];
  if (files) args = args.filter((word) => !/^--(coverage|passWithNoTests)(=\w+)?$/.test(word));
  if (!has(args, /^--reporters/)) options.push("--reporters=default");
  begin("jest");
  // Jest starts no reporter if it finds no test, so the run counts as ended until one starts.
  require("./lines.cjs").end();
  return withOptions(args, [...options, `--reporters=${here("jest.cjs")}`]);
}

// Node pairs reporters with destinations by their order, so ours go first, as a whole pair.
function nodeTestOptions(args) {
  const given = [...args, ...(process.env.NODE_OPTIONS || "").split(" ")];
  const stdout = "--test-reporter-destination=stdout";
  const options = [`--test-reporter=${here("node-test.cjs")}`, stdout];
  if (!has(given, /^--test-reporter(=|$)/)) options.push("--test-reporter=tap", stdout);
  else if (!has(given, /^--test-reporter-destination/)) options.push(stdout);
  return options;
}

function tsx(args) {
  if (!args.includes("--test")) return args;
  begin("node");
  return [...nodeTestOptions(args), ...args];
}

// Whether `--test` is one of Node's options, and not one of a script's.
function startsNodeTests(args) {
  const takesValue = /^(-r|-C|--(require|import|(experimental-)?loader|conditions|env-file|test-.*))$/;
  const before = args.slice(0, args.indexOf("--test"));
  return before.every((word, at) => word.startsWith("-") || takesValue.test(before[at - 1]));
}

// Node counts a file as passed if it calls `process.exit(0)` before its tests are done.
function watchTestFile() {
  const { died } = require("./lines.cjs");
  delete process.env.KK_REPORT;
  let drained = process.execArgv.includes("--test-force-exit");
  process.on("beforeExit", () => (drained = true));
  process.on("exit", (code) => {
    if (code === 0 && !drained && process.moduleLoadList.includes("NativeModule test")) died();
  });
}

// A check of types makes nothing that tests need, so a run of a few chosen tests goes without it.
function tsc(args) {
  const named = args.findIndex((word) => word === "-p" || word === "--project");
  const project = named < 0 ? "." : args[named + 1] || ".";
  const file = project.endsWith(".json") ? project : path.join(project, "tsconfig.json");
  const settings = fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "";
  const asked = args.indexOf("--noEmit");
  const onlyChecks = asked < 0 ? /^\s*"noEmit":\s*true/m.test(settings) : args[asked + 1] !== "false";
  if (onlyChecks && !has(args, /^(-b|--build)$/) && chosenFiles("vitest")) process.exit(0);
  return args;
}

const PROGRAMS = [
  [/\/typescript\/bin\/tsc$/, tsc],
  [/\/vitest\/(vitest\.mjs|dist\/cli\.m?js)$/, vitest],
  [/\/jest(-cli)?\/bin\/jest\.js$|\/react-scripts\/scripts\/test\.js$/, jest],
  [/\/tsx\/dist\/cli\.m?js$/, tsx],
];

if (process.argv[1] === __filename) {
  // shim.sh asks for the options of `node --test`. Before Node 18.15 there are no reporters.
  const [major, minor] = process.versions.node.split(".").map(Number);
  const quoted = (word) => `'${word.replace(/'/g, "'\\''")}'`;
  const args = process.argv.slice(2);
  if (major * 100 + minor < 1815 || !startsNodeTests(args)) process.exitCode = 1;
  else console.log(nodeTestOptions(args).map(quoted).join(" "));
} else if (process.env.NODE_TEST_CONTEXT && process.env.KK_REPORT) {
  watchTestFile();
} else if (process.env.KK_EXCHANGE === __dirname && fs.existsSync(process.argv[1] || "")) {
  const program = fs.realpathSync(process.argv[1]);
  const args = process.argv.slice(2);
  for (const [pattern, prepare] of PROGRAMS) {
    if (pattern.test(program) && !has(args, /^(--help|-h|--version|-v)$/)) {
      process.argv.splice(2, args.length, ...prepare(args));
    }
  }
}
