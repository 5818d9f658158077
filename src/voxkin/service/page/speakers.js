// The enrolled speakers, and removing one of them or one of their recordings.

import { call, speakerPath } from "./api.js";
import { withoutAnswer } from "./clips.js";
import { ask, byId, counted, element, fill, hint } from "./dom.js";
import { merge, state, update, watch } from "./state.js";

const SHOWN = 50;
let listings = 0; // so that a slow answer cannot replace a newer one

export async function listSpeakers(opening = state.enrolled.opened?.name) {
  const mine = ++listings;
  let found;
  try {
    const list = await call("GET", "v1/speakers");
    const isThere = list.some(({ name }) => name === opening);
    const opened = isThere ? { name: opening, recordings: await call("GET", `${speakerPath(opening)}/recordings`) } : null;
    found = { list, opened, problem: "" };
  } catch (error) {
    found = { list: null, opened: null, problem: error.message };
  }
  if (mine === listings) merge("enrolled", found);
}

async function remove(name, recording, what) {
  if (!(await ask(`Remove ${what}? This cannot be undone.`, "Remove"))) return;
  const failure = await call("DELETE", speakerPath(name), { query: { recording } }).catch((error) => error);
  update({ answers: withoutAnswer("speakers") });
  await listSpeakers();
  if (failure) merge("enrolled", { problem: failure.message });
  byId("enrolled").focus();
}

export function mountSpeakers() {
  watch(({ enrolled, name }) => [enrolled, name], ({ list, problem, opened }, typed) => {
    const isLong = list?.length > SHOWN;
    const wanted = ({ name }) => !isLong || name.toLowerCase().includes(typed.trim().toLowerCase());
    const shown = (list ?? []).filter(wanted).slice(0, SHOWN);
    fill(byId("names"), ...shown.map(({ name }) => element("option", { value: name })));
    fill(
      byId("speakers"),
      problem && element("p", { className: "problem", role: "alert" }, problem),
      problem && element("button", { id: "retry", onclick: () => listSpeakers() }, "Try again"),
      !list && !problem && hint("Loading…"),
      list?.length === 0 && hint("Nobody is enrolled yet."),
      isLong && hint(`Showing ${shown.length} of ${list.length.toLocaleString("en")}. Type a name above to find others.`),
      element("ul", {}, ...shown.map((speaker, n) => row(speaker, n, opened?.name === speaker.name && opened))),
    );
  });
}

function row({ name, recordings, seconds }, place, opened) {
  const line = (label, ...buttons) => element("div", { className: "row" }, element("span", { className: "grow" }, ...label), ...buttons);
  const removal = (what, recording) =>
    element("button", { ariaLabel: `Remove ${what}`, onclick: () => remove(name, recording, what) }, "Remove");
  const toggle = { id: `recordings-${place}`, ariaExpanded: Boolean(opened), onclick: () => listSpeakers(opened ? null : name) };
  const items = (opened?.recordings ?? []).map(({ id, seconds }, n) =>
    element("li", {}, line([`Recording ${n + 1}: ${seconds.toFixed(1)} s of speech`], removal(`recording ${n + 1} of ${name}`, id))),
  );
  const label = [element("strong", {}, name), element("span", { className: "hint" }, ` ${Math.round(seconds)} s of speech`)];
  const buttons = [element("button", toggle, counted(recordings, "recording")), removal(name)];
  return element("li", {}, line(label, ...buttons), opened && element("ul", {}, ...items));
}
