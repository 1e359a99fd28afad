import { createRequire } from "node:module";

const { add, end } = createRequire(import.meta.url)("./lines.cjs");

// The stack of a timeout was made beforehand, and so does not hold the message.
const textOf = ({ message = "", stack = "" }) =>
  stack.includes(message) ? stack : stack.replace(/^.*/, () => message);
const describe = (errors) => (errors ?? []).map(textOf).join("\n");

function addTask(file, task, titles) {
  const state = task.result?.state;
  const message = describe(task.result?.errors);
  if (task.tasks) {
    for (const inner of task.tasks) addTask(file, inner, [...titles, inner.name]);
    if (state === "fail" && message) add(file, [], "failed", message);
  } else {
    const passed = state === "pass" && !task.fails;
    add(file, titles, state === "fail" ? "failed" : passed ? "passed" : "skipped", message);
  }
}

export default class Reporter {
  // Vitest 3 and later call this.
  onTestRunEnd(modules, errors) {
    this.onFinished(
      modules.map((module) => module.task),
      errors,
    );
  }

  // Vitest 3 and earlier call this.
  onFinished(files = [], errors = []) {
    if (this.ended) return;
    this.ended = true;
    for (const file of files) addTask(file.filepath, file, [file.projectName]);
    if (errors.length) add("", [], "failed", describe(errors));
    end();
  }
}
