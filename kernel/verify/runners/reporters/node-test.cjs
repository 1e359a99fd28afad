"use strict";
const path = require("path");
const { add, end } = require("./lines.cjs");

module.exports = async function* report(events) {
  const titles = [];
  const printed = {};
  for await (const { type, data } of events) {
    const file = path.resolve(data?.file?.replace(/^file:\/\//, "") ?? "");
    // A file is reported as a test of its own if it fails to load, or is a plain script.
    const isFile = data?.nesting === 0 && path.resolve(data.name ?? "") === file;
    if (type === "test:stderr") printed[file] = (printed[file] ?? "") + data.message;
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = data.details?.error;
    const message = String(error?.cause?.stack ?? error?.message ?? "");
    const skipped = data.skip !== undefined || data.todo !== undefined;
    const status = skipped ? "skipped" : error ? "failed" : "passed";
    if (isFile) {
      add(file, error ? [] : [path.basename(file)], status, printed[file] ?? message);
    } else if (data.details?.type !== "suite") {
      add(file, [...titles.slice(0, data.nesting), data.name], status, message);
    } else if (error && error.failureType !== "subtestsFailed") {
      add(file, [], status, message);
    }
  }
  end();
};
