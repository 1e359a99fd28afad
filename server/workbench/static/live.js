// How every view follows the store without disturbing its reader.
//
// A view only describes what should be on screen, and is asked again after each change. Preact then
// alters just the elements that differ, so scrolling, focus, selection and typed text all stay.

import { h } from "./dom.js";
import { failure } from "./failure.js";
import { Component, h as element } from "./vendor/preact/preact.mjs";

const underWay = new Set();

/**
 * An element that shows what `load` resolves to, and loads again whenever it is drawn anew.
 * `subject` names what it shows. A new one is loaded at once; for the same one, loads take turns.
 * The option `meanwhile` is shown until the subject's first answer.
 */
export const live = (selector, subject, load, options) =>
  element(Live, { selector, subject, load, ...options });

/** `draw(state, set)` with a state that lasts for as long as the same `key` stays on the page. */
export const local = (key, initial, draw) => element(Local, { key, initial, draw });

/** Resolves once nothing is loading. */
export async function settled() {
  do {
    await Promise.all(underWay);
    await new Promise((resolve) => setTimeout(resolve, 20));
  } while (underWay.size);
}

/** Names an element across drawings: by its link, or by the key of what it is in. */
export const nameOf = (node) =>
  `${node.localName} ${node.getAttribute("href") ?? node.closest("[data-key]")?.dataset.key}`;

export const named = (name, within) =>
  [...within.querySelectorAll(name.split(" ")[0])].find((node) => nameOf(node) === name);

class Local extends Component {
  state = this.props.initial;

  render({ draw }, state) {
    return draw(state, (changes) => this.setState(changes));
  }
}

class Live extends Component {
  state = { subject: null, content: null };
  #turn = null;

  componentDidMount() {
    this.#load();
  }

  componentWillUnmount() {
    this.#turn = null;
  }

  getSnapshotBeforeUpdate() {
    const focused = document.activeElement;
    return this.base.contains(focused) && nameOf(focused);
  }

  componentDidUpdate(props, state, focused) {
    if (props !== this.props) this.#load();
    if (state.content === this.state.content) return;
    // What moves to another list is made anew, and the focus has to follow it there.
    if (focused && document.activeElement === document.body)
      (named(focused, this.base) ?? this.base.closest("[tabindex]"))?.focus({
        preventScroll: true,
      });
    this.props.onShown?.(state.subject !== this.state.subject);
  }

  async #load() {
    const { subject, load } = this.props;
    if (this.#turn?.subject === subject) {
      this.#turn.isOutdated = true;
      return;
    }
    const turn = (this.#turn = { subject });
    // With the server gone, the last answer is still worth reading. A banner says what to do.
    const failed = (error) =>
      error.code === "unreachable" && subject === this.state.subject
        ? this.state.content
        : failure(error);
    const loading = Promise.resolve().then(load).catch(failed);
    underWay.add(loading);
    const content = await loading;
    underWay.delete(loading);
    if (turn !== this.#turn) return;
    this.#turn = null;
    this.setState({ subject, content });
    if (turn.isOutdated) this.#load();
  }

  render({ selector, subject, props, meanwhile }, shown) {
    const isLoading = subject !== shown.subject;
    if (isLoading && meanwhile) return h(selector, { ...props }, meanwhile);
    return h(selector, { ...props, "aria-busy": isLoading }, shown.content);
  }
}
