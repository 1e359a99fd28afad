// Values as words.

export const number = (value) => value.toLocaleString("en");

export const counted = (count, one, many = `${one}s`) =>
  `${number(count)} ${count === 1 ? one : many}`;

export const words = (name) => name.replaceAll("_", " ");

/** The group that a slot has when it was given none says nothing. */
export const slotName = (slot) => words(slot.replace("/general/", "/"));

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const clipped = (text, most) => {
  const letters = [...text];
  return letters.length > most
    ? `${letters
        .slice(0, most - 1)
        .join("")
        .trimEnd()}…`
    : text;
};

export function bytes(count) {
  const power = Math.min(3, Math.floor(Math.log2(count || 1) / 10));
  return `${(count / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

const RELATIVE = new Intl.RelativeTimeFormat("en", { style: "short" });
const DAY = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });
const UTC_DAY = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: "UTC" });
const UNITS = [
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
];

/** A date that was given without a time is kept as midnight UTC. It is that day in every zone. */
export const isDay = (time) => new Date(time) % 86_400_000 === 0;

/** "5 min. ago" within a week of now, else the date. */
export function when(time) {
  if (isDay(time)) return UTC_DAY.format(new Date(time));
  const seconds = (new Date(time) - Date.now()) / 1000;
  if (Math.abs(seconds) > 7 * 86400) return DAY.format(new Date(time));
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
  if (!unit) return seconds > 5 ? "in under a minute" : "just now";
  return RELATIVE.format(Math.trunc(seconds / size), unit);
}

/** Spells out the characters that could hide or reorder a part of what somebody must judge. */
export const revealed = (text) =>
  text
    .replace(/\r$/gm, "␍")
    .replace(
      /[\0-\x08\x0b-\x1f\x7f\u200b\u202a-\u202e\u2060\u2066-\u2069\ufeff]/g,
      (mark) => `‹U+${mark.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}›`,
    );

/** A command's output as a terminal would leave it: no escape codes, and no overwritten lines. */
export const withoutEscapes = (output) =>
  output
    .replace(/\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])/g, "")
    .split("\n")
    .map((line) => line.split("\r").findLast(Boolean) ?? "")
    .join("\n");

export const asJson = (value) =>
  JSON.stringify(value, (_, each) => (typeof each === "bigint" ? JSON.rawJSON(each) : each), 2);

const HUES = {
  system: 0,
  project: 1,
  team: 2,
  person: 3,
  task: 4,
  decision: 5,
  tool: 6,
  concept: 7,
  file: 11,
  symbol: 9,
  test: 10,
};

/** The CSS colour of an entity type: the same on every page and in every sitting. */
export function colourOf(type) {
  if (type === "unknown") return "var(--no-hue)";
  const hash = [...type].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 9973, 0);
  return `var(--hue-${Object.hasOwn(HUES, type) ? HUES[type] : 6 + (hash % 6)})`;
}
