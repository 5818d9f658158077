// One recording at a time. Nothing is uploaded until it ends, and then the microphone is off.

import { changeClip, loadClip } from "./clips.js";
import { NO_CLIP, state, update } from "./state.js";

export const MAX_SECONDS = 60;
const DOUBLE_PRESS_MS = 500;
const UNTOUCHED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const PROBLEMS = new Map([
  ["NotAllowedError", "The microphone is blocked. Allow it for this page, beside the browser's address, or choose a file."],
  ["NotFoundError", "There is no microphone. Plug one in, or choose a file."],
  ["NotReadableError", "The microphone is in use, or is off in the system's settings. Free it, or choose a file."],
]);
const INSECURE = "Browsers allow a microphone only on localhost or over HTTPS. Open the page that way, or choose a file.";

let take = null; // the devices and samples of the recording under way, which cannot be drawn
let lastPress = -Infinity;

export function toggleRecording(slot) {
  if (performance.now() - lastPress < DOUBLE_PRESS_MS) return;
  lastPress = performance.now();
  return take ? stopRecording({ keep: true }) : startRecording(slot);
}

export function stopRecording({ keep }) {
  const [{ slot }, ended] = [state.microphone, take];
  take = null;
  release(ended);
  update({ microphone: null });
  if (keep && ended.chunks.length) loadClip(slot, asFile(ended));
}

async function startRecording(slot) {
  const mine = (take = { chunks: [] });
  changeClip(slot, NO_CLIP);
  update({ microphone: { slot, isLive: false, seconds: 0, level: 0 } });
  try {
    mine.context = new AudioContext();
    mine.stream = await navigator.mediaDevices.getUserMedia({ audio: UNTOUCHED });
    if (take !== mine) return release(mine); // it was stopped while the browser asked
    mine.stream.getTracks()[0].onended = () => take === mine && stopRecording({ keep: true });
    await mine.context.audioWorklet.addModule("page/capture.js");
    const capture = new AudioWorkletNode(mine.context, "capture", { numberOfOutputs: 0 });
    capture.port.onmessage = ({ data }) => take === mine && hear(data);
    mine.context.createMediaStreamSource(mine.stream).connect(capture);
  } catch (error) {
    if (take !== mine) return;
    stopRecording({ keep: false });
    lastPress = -Infinity;
    const other = `The microphone could not be started (${error.name}). Try again, or choose a file.`;
    changeClip(slot, { problem: isSecureContext ? (PROBLEMS.get(error.name) ?? other) : INSECURE });
  }
}

function hear(samples) {
  const count = take.chunks.push(samples);
  if (count % 32 !== 1) return;
  const seconds = (count * samples.length) / take.context.sampleRate;
  const peak = Math.max(...take.chunks.slice(-32).map((chunk) => Math.max(...chunk)));
  update({ microphone: { ...state.microphone, isLive: true, seconds, level: Math.sqrt(Math.max(peak, 0)) } });
  if (seconds >= MAX_SECONDS) stopRecording({ keep: true });
}

function release({ stream, context }) {
  for (const track of stream?.getTracks() ?? []) track.stop();
  context?.close().catch(() => {}); // it may be closed already
}

// A WAV file of float samples, with the lengths left open as in a pipe.
function asFile({ chunks, context: { sampleRate: rate } }) {
  const words = (...values) => new Uint32Array(values);
  const format = words(16, 0x10003, rate, 4 * rate, 0x200004);
  const name = `Recording at ${new Date().toLocaleTimeString()}`;
  return new File(["RIFF", words(-1), "WAVEfmt ", format, "data", words(-1), ...chunks], name);
}
