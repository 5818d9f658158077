// Compare, verify, identify and enrol. An answer is shown only while its request is the current one.

import { call, speakerPath } from "./api.js";
import { described, partOf } from "./clips.js";
import { ask, counted } from "./dom.js";
import { listSpeakers } from "./speakers.js";
import { merge, state } from "./state.js";

async function run(tab, request, send) {
  const settle = (answer) => state.answers[tab]?.request === request && merge("answers", { [tab]: answer });
  merge("answers", { [tab]: { request } });
  try {
    const result = await send();
    settle(result && { request, result });
  } catch (error) {
    settle({ request, problem: error.message });
  }
}

export function compare() {
  const { a, b } = state.clips;
  const sent = { files: { a: a.file, b: b.file }, query: { ...partOf(a, "a_"), ...partOf(b, "b_") } };
  const request = { task: "compare", about: `${described(a)} against ${described(b)}` };
  return run("compare", request, () => call("POST", "v1/compare", sent));
}

function onClip(task, send) {
  const [clip, name] = [state.clips.c, state.name.trim()];
  const post = (path, query) => call("POST", path, { files: { audio: clip.file }, query: { ...partOf(clip), ...query } });
  return run("speakers", { task, name, about: described(clip) }, () => send(post, name));
}

export const verify = () => onClip("verify", (post, name) => post(`${speakerPath(name)}/verify`));
export const identify = () => onClip("identify", (post) => post("v1/identify"));

export async function enroll() {
  await onClip("enroll", async (post, name) => {
    const path = `${speakerPath(name)}/recordings`;
    const held = await unless("unknown_speaker", call("GET", path)); // the server knows which names are one
    const question = `“${name}” is already enrolled, from ${counted(held?.length, "recording")}. Is this clip the same person? If not, both would pass under that name.`;
    if (held && !(await ask(question, "Add to their enrolment"))) return null;
    const doubt = `This sounds like someone else than “${name}”. Add it only if you know that it is them.`;
    return (await unless("other_voice", post(path))) ?? ((await ask(doubt, "Add it anyway")) ? post(path, { force: true }) : null);
  });
  await listSpeakers();
}

// The result, or null if it was refused with this code.
function unless(code, request) {
  return request.catch((error) => (error.code === code ? null : Promise.reject(error)));
}
