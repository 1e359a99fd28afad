// Writes the report that node.cjs or shim.sh opened, as a line of JSON for each result.
"use strict";
const { appendFileSync } = require("fs");

const report = process.env.KK_REPORT;
const write = (row) => appendFileSync(report, `${JSON.stringify(row)}\n`);

// `titles` run from the outermost suite to the test. A file that failed to load has none.
exports.add = (file, titles, status, message) => {
  if (titles.length && !titles[titles.length - 1]) titles = [...titles, "(no title)"];
  write({ file, titles, name: titles[titles.length - 1] || "", status, message });
};

exports.died = () => write({ died: true });

exports.end = (finished = true) => write({ finished });
