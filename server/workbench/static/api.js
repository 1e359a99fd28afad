// The way to the server. The token travels in a header, so no other site can borrow it.

export class Refusal extends Error {
  constructor({ code, message, hint }) {
    super(message);
    Object.assign(this, { code, hint });
  }
}

export const scope = {
  get: () => sessionStorage.getItem("scope") ?? localStorage.getItem("scope") ?? "default",
  set(name) {
    // A tab keeps its own choice, and a new tab starts from the last one.
    for (const storage of [sessionStorage, localStorage]) storage.setItem("scope", name);
  },
};

/** A number cannot hold an integer above 2⁵³, so that is read from its digits. */
const exactly = (_, value, { source } = {}) =>
  !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;

export async function post(
  path,
  args = {},
  { token = localStorage.getItem("token"), agent = scope.get() } = {},
) {
  const headers = { "content-type": "application/json", "kk-agent": encodeURIComponent(agent) };
  if (token) headers.authorization = `Bearer ${encodeURIComponent(token)}`;
  let reply;
  try {
    const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(args) });
    reply = JSON.parse(await response.text(), exactly);
  } catch {
    throw new Refusal({
      code: "unreachable",
      message: "The workbench's server does not answer.",
      hint: "Run `kk ui` again, and open the link that it prints.",
    });
  }
  if (reply.error?.code.match(/^token_(missing|invalid|expired)$/)) {
    throw new Refusal({
      code: reply.error.code,
      message: "This page has no valid token.",
      hint: "Open the whole link that `kk ui` printed. Each start makes a new one.",
    });
  }
  if (reply.error) throw new Refusal(reply.error);
  return reply;
}

/** Runs an operation by its command's name, such as "knowledge entity". */
export const call = (operation, args, options) =>
  post(`/api/${operation.replaceAll(" ", "/")}`, args, options);

/** Takes the secret out of the link that `kk ui` gave, and out of the address bar. */
export async function enter() {
  const given = new URLSearchParams(location.hash.slice(1));
  if (!given.has("token")) return;
  history.replaceState(null, "", "#/overview");
  scope.set(given.get("scope") || "default");
  localStorage.setItem("token", (await post("/enter", {}, { token: given.get("token") })).token);
}
