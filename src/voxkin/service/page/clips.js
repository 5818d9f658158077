// What can be done to a clip. Any change to it ends the answer that was about it.

import { call } from "./api.js";
import { NO_CLIP, state, update } from "./state.js";

export function changeClip(slot, changes) {
  const [old, tab] = [state.clips[slot], slot === "c" ? "speakers" : "compare"];
  const clip = { ...old, ...changes };
  if (old.sound && old.sound !== clip.sound) URL.revokeObjectURL(old.sound);
  update({ clips: { ...state.clips, [slot]: clip }, answers: withoutAnswer(tab) });
}

// An enrolment goes on at the server whatever the page does, so its outcome is still shown.
export function withoutAnswer(tab) {
  const { request, result, problem } = state.answers[tab] ?? {};
  return request?.task === "enroll" && !result && !problem ? state.answers : { ...state.answers, [tab]: null };
}

export async function loadClip(slot, file, channel = null) {
  const most = state.session.about.max_megabytes;
  if (file.size > most * 1e6) {
    return changeClip(slot, { ...NO_CLIP, problem: `${file.name} is over the server's limit of ${most} MB. Cut it shorter.` });
  }
  const { overview: before } = state.clips[slot];
  changeClip(slot, { ...NO_CLIP, status: "reading", file, channel, overview: channel && before });
  const started = state.clips[slot];
  let outcome;
  try {
    const files = { audio: file };
    const overview = await call("POST", "v1/overview", { files, query: { channel } });
    const sound = await call("POST", "v1/listen", { files, query: { channel: overview.channel } });
    outcome = () => ({ status: "ready", overview, sound: URL.createObjectURL(sound) });
  } catch (error) {
    outcome = () => ({ ...NO_CLIP, problem: error.message });
  }
  if (state.clips[slot] === started) changeClip(slot, outcome());
}

// People are numbered within the whole clip, so a person and a range exclude each other.
export function choosePerson(slot, person) {
  changeClip(slot, person === "all" ? { person } : { person, range: null });
}

export function chooseRange(slot, range) {
  const { person, overview } = state.clips[slot];
  const [start, end] = (range ?? [0, Infinity]).map((time) => Math.min(Math.max(time, 0), overview.seconds));
  if (!(start < end)) return changeClip(slot, { problem: "A range must end after it starts." });
  const isWhole = start === 0 && end === overview.seconds;
  changeClip(slot, { range: isWhole ? null : [start, end], person: person === "all" ? person : null, problem: "" });
}

// What must be done before a clip can be used, or nothing.
export function needs({ status, overview, channel, person, range }, called) {
  if (status !== "ready") return status === "reading" ? `Reading ${called}…` : `Add ${called}.`;
  if (overview.is_call && !channel) return `Choose a channel of ${called}.`;
  return overview.people > 1 && !person && !range ? `Choose who to take from ${called}.` : "";
}

export function partOf({ overview, person, range }, prefix = "") {
  const part = { channel: overview.channel, person, start: range?.[0], end: range?.[1] };
  return Object.fromEntries(Object.entries(part).map(([key, value]) => [prefix + key, value]));
}

export function described({ file, overview, person, range }) {
  const parts = [
    overview.channels > 1 && `channel ${overview.channel}`,
    person && (person === "all" ? "as one voice" : `person ${person}`),
    range && `${range[0]} to ${range[1]} s`,
  ].filter(Boolean);
  return parts.length ? `${file.name} (${parts.join(", ")})` : file.name;
}
