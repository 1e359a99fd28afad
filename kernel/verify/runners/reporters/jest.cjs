"use strict";
const { add, end } = require("./lines.cjs");

module.exports = class Reporter {
  onRunStart() {
    end(false);
  }

  onTestResult({ context }, { testFilePath, testResults, testExecError, failureMessage }) {
    const project = context.config.displayName;
    for (const test of testResults) {
      const passed = test.status === "passed" && !test.failing;
      const status = test.status === "failed" ? "failed" : passed ? "passed" : "skipped";
      const titles = [project && project.name, ...test.ancestorTitles, test.title];
      add(testFilePath, titles, status, test.failureMessages.join("\n"));
    }
    if (testExecError) add(testFilePath, [], "failed", failureMessage || testExecError.message);
  }

  onRunComplete() {
    end();
  }
};
