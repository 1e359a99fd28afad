// Written by `kk connect opencode`, which replaces this file whole.
// It passes OpenCode's events to `kk hook opencode`, and lets them go ahead if that fails.
import { execFile } from "node:child_process"
import { mkdtemp, rm, writeFile } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"

const { command: [PROGRAM, ...ARGUMENTS], tools: TOOLS, environment: ENVIRONMENT } = SETTINGS

// What is known of sessions is shared, because `opencode run` starts a second instance of the
// plugin when a turn is sent back. Both then see that turn end, and only one may judge it.
const parents = new Map()
const briefs = new Map()
const compacted = new Set()
const aborted = new Set()
const ended = new Map()

export const KnowledgeKernel = async ({ client, directory }) => {
  const endings = new Set()
  const closing = new AbortController()

  // A subagent has a session of its own, but works on the tasks of the topmost one.
  const topmost = (id) => (parents.has(id) ? topmost(parents.get(id)) : id)

  const notify = (message) =>
    client.tui.showToast({ body: { message, variant: "info", duration: 15000 } }).catch(() => {})

  const ask = (event, id, fields) =>
    new Promise((resolve) => {
      const hook = execFile(PROGRAM, ARGUMENTS, { cwd: directory }, (_error, output) => {
        try {
          const answer = JSON.parse(output)
          if (answer.systemMessage) notify(answer.systemMessage)
          resolve({ refusal: answer.reason, context: answer.hookSpecificOutput?.additionalContext })
        } catch {
          resolve({})
        }
      })
      const caller = { session_id: topmost(id), agent_id: parents.has(id) ? id : "" }
      hook.stdin.on("error", () => {})
      hook.stdin.end(JSON.stringify({ hook_event_name: event, cwd: directory, ...caller, ...fields }))
    })

  // What the tests that go on after the turn have found, if the model is to be woken for it.
  const lateFailure = (id) =>
    new Promise((resolve) => {
      const options = { cwd: directory, signal: closing.signal }
      const hook = execFile(PROGRAM, [...ARGUMENTS, "--wait"], options, (error, _output, said) =>
        resolve(error?.code === 2 ? said : undefined),
      )
      hook.stdin.on("error", () => {})
      hook.stdin.end(JSON.stringify({ hook_event_name: "session.idle", cwd: directory, session_id: id }))
    })

  const brief = (id) => {
    if (!briefs.has(id)) {
      const source = compacted.has(id) ? "compact" : "startup"
      briefs.set(id, ask("experimental.chat.system.transform", id, { source }))
    }
    return briefs.get(id)
  }

  const textOf = (parts) =>
    parts
      .filter((part) => part.type === "text" && !part.synthetic)
      .map((part) => part.text)
      .join("\n")

  // The end of a turn that we began comes both as an event and as the answer to our prompt.
  const endTurn = async (id) => {
    const { data: messages } = await client.session.messages({ path: { id } })
    const last = messages.at(-1).info.id
    if (ended.get(id)?.last !== last) ended.set(id, { last, judged: judge(id, messages) })
    return ended.get(id).judged
  }

  const judge = async (id, messages) => {
    // OpenCode keeps its sessions in a database, so the kernel is given a file.
    const folder = await mkdtemp(join(tmpdir(), "kk-opencode-"))
    const transcript = join(folder, `${id}.jsonl`)
    await writeFile(transcript, messages.map((message) => JSON.stringify(message)).join("\n"))
    const { info } = messages.findLast(({ info }) => info.role === "user")
    const { refusal } = await ask("session.idle", id, {
      transcript_path: transcript,
      last_assistant_message: textOf(messages.at(-1).parts),
      status: aborted.delete(id) ? "aborted" : "completed",
    })
    await rm(folder, { recursive: true })
    if (refusal) return sendBack(id, info, refusal)
    lateFailure(id)
      .then((failure) => failure && sendBack(id, info, failure))
      .catch(() => {})
  }

  // No event can hold a turn open, so a new one begins. `opencode run` waits for it in `dispose`.
  const sendBack = async (id, { agent, model }, text) => {
    const order = { type: "text", text, synthetic: true, metadata: { sentBack: true } }
    const body = { agent, model, parts: [order] }
    const { error } = await client.session.prompt({ path: { id }, body })
    if (!error) await endTurn(id)
  }

  return {
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const { context } = sessionID ? await brief(sessionID) : {}
      if (context) system.push(context)
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      await brief(sessionID)
      if (parts.every((part) => part.metadata?.sentBack)) return
      const { context } = await ask("chat.message", sessionID, { prompt: textOf(parts) })
      if (!context) return
      const place = { id: `${parts.at(-1).id}k`, sessionID, messageID: message.id }
      parts.push({ ...place, type: "text", text: context, synthetic: true })
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (!tool.match(TOOLS)) return
      const call = { tool_name: tool, tool_input: args }
      const { refusal } = await ask("tool.execute.before", sessionID, call)
      if (refusal) throw new Error(refusal)
    },
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (!tool.match(TOOLS)) return
      const response = { output: result.output, exit: result.metadata?.exit }
      const call = { tool_name: tool, tool_input: args, tool_response: response }
      const { context } = await ask("tool.execute.after", sessionID, call)
      if (context) result.output += `\n\n${context}`
    },
    "shell.env": async (_input, { env }) => {
      Object.assign(env, ENVIRONMENT)
    },
    event: async ({ event: { type, properties } }) => {
      const id = properties.sessionID
      if (type === "session.created" && properties.info.parentID) {
        parents.set(properties.info.id, properties.info.parentID)
      } else if (type === "session.compacted") {
        compacted.add(id)
        briefs.delete(id)
      } else if (type === "session.error") {
        aborted.add(id)
      } else if (type === "session.idle" && !parents.has(id)) {
        const ending = endTurn(id)
          .catch(() => {})
          .finally(() => endings.delete(ending))
        endings.add(ending)
      }
    },
    dispose: () => Promise.all(endings).finally(() => closing.abort()),
  }
}
