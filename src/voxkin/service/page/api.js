// Requests to the service. Every failure becomes a cause and a next step.

import { sentence } from "./dom.js";
import { merge, state } from "./state.js";

export const FORMATS = "WAV, FLAC, MP3, M4A, Ogg, Opus, WebM, AMR and SPHERE";
const NO_SERVER = "The server does not answer. Check that voxkin serve is still running, and try again.";
const NEXT_STEPS = new Map([
  ["bad_audio", `Voxkin reads ${FORMATS}, among others.`],
  ["too_long", "Cut the clip, or start the server with a higher --max-seconds."],
  ["too_large", "Cut the clip, or start the server with a higher --max-megabytes."],
  ["too_many_attempts", "Wait a minute, and try again."],
  ["busy", "Try again in a moment."],
  ["no_speech", "Use a clip with more speech."],
  ["unknown_speaker", "Check the name, or enrol them first."],
]);
// The service's own words for these name its parameters.
const REWORDED = new Map([
  ["bad_token", "The server did not accept that token. Paste the one that it printed when it last started."],
  ["two_channels", "This call has a person on each channel. Choose a channel under the clip."],
  ["two_voices", "This seems to hold several people, so nothing was enrolled. Choose one under the clip, or take it all as one voice."],
]);

export class Refusal extends Error {
  constructor(message, code = "") {
    super(message);
    this.code = code;
  }
}

export async function call(method, path, { query = {}, files, token = state.session.token } = {}) {
  const parameters = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  const headers = { Authorization: `Bearer ${token}` };
  try {
    const response = await fetch(`${path}?${parameters}`, { method, headers, body: files && form(files) });
    const type = response.headers.get("content-type") ?? "";
    if (response.ok && type.startsWith("audio/")) return await response.blob();
    if (response.status === 204) return null;
    const content = type.startsWith("application/json") ? await response.json() : null;
    if (response.ok && content) return content;
    throw refusal(response.status, content ?? {}, token);
  } catch (error) {
    throw error instanceof Refusal ? error : new Refusal(NO_SERVER);
  }
}

export const speakerPath = (name) => `v1/speakers/${encodeURIComponent(name)}`;

function form(files) {
  const body = new FormData();
  for (const [field, file] of Object.entries(files)) body.append(field, file);
  return body;
}

function refusal(status, { code, detail }, token) {
  if (!code) {
    const step = status === 413 ? "Raise its limit on uploads." : "Check it, and that voxkin serve is running.";
    return new Refusal(`Something between you and the server, such as a proxy, answered in its place (HTTP ${status}). ${step}`);
  }
  const isAboutFile = code === "bad_audio" || code === "too_long";
  const cause = isAboutFile ? `${detail}.` : sentence(detail); // a file's name keeps its case
  const message = REWORDED.get(code) ?? `${cause} ${NEXT_STEPS.get(code) ?? ""}`.trim();
  if (code === "bad_token" && token === state.session.token) merge("session", { status: "out", problem: message });
  return new Refusal(message, code);
}
