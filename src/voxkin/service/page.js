"use strict";
const MAX_SECONDS = 60;
const REMEDIES = new Map([
  ["two_channels", "This call has a person on each channel. Save one side as a file of its own."],
  ["two_voices", "This seems to hold several voices, so nothing was enrolled. Use a clip of one person."],
  ["other_voice", "This sounds like someone else, so nothing was enrolled. Check the name."],
]);
const element = (id) => document.getElementById(id);
let clip = null;
let stopRecording = null;

// Names and messages are only ever set as text.
function say(words, tone = "") {
  element("result").textContent = words;
  element("result").dataset.tone = tone;
}

const guarded = (action) => (event) => action(event).catch((error) => say(error.message, "no"));

async function ask(method, path, audio) {
  const body = audio && new FormData();
  body?.append("audio", audio);
  const headers = { Authorization: `Bearer ${element("token").value.trim()}` };
  const response = await fetch(`v1/${path}`, { method, headers, body });
  if (response.status === 401) throw new Error("Enter the token that the server printed.");
  if (!response.ok) {
    const { code, detail } = await response.json();
    throw new Error(REMEDIES.get(code) ?? `That did not work: ${detail}.`);
  }
  return response.status === 204 ? null : response.json();
}

function speakerPath(name = element("name").value.trim()) {
  if (!name) throw new Error("Type a name first.");
  return `speakers/${encodeURIComponent(name)}`;
}

async function listSpeakers() {
  const items = (await ask("GET", "speakers")).map(({ name, seconds }) => {
    const item = document.createElement("li");
    const button = Object.assign(document.createElement("button"), { textContent: "Remove" });
    button.onclick = guarded(async () => {
      if (!confirm(`Remove ${name}? This cannot be undone.`)) return;
      await ask("DELETE", speakerPath(name));
      await listSpeakers();
    });
    item.append(`${name} (${Math.round(seconds)} s of speech)`, button);
    return item;
  });
  element("speakers").replaceChildren(...items);
}

async function showSpeech(audio) {
  const { seconds } = await ask("POST", "speech", audio);
  element("gathered").value = seconds;
  element("speech").textContent = `${seconds.toFixed(1)} s of speech gathered.`;
}

async function useClip(audio) {
  clip = audio;
  for (const id of ["enroll", "verify", "identify"]) element(id).disabled = !audio;
  say("");
  if (audio) await showSpeech(audio);
}

// A WAV file of float samples, with the lengths left open as in a pipe.
function asFile(chunks, rate) {
  const words = (...values) => new Uint32Array(values);
  const format = words(16, 0x10003, rate, 4 * rate, 0x200004);
  return new Blob(["RIFF", words(-1), "WAVEfmt ", format, "data", words(-1), ...chunks]);
}

async function record() {
  const untouched = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  const microphone = await navigator.mediaDevices.getUserMedia({ audio: untouched });
  const context = new AudioContext();
  await context.audioWorklet.addModule("capture.js");
  const capture = new AudioWorkletNode(context, "capture");
  const chunks = [];
  capture.port.onmessage = ({ data }) => chunks.push(data);
  context.createMediaStreamSource(microphone).connect(capture);
  const timer = setInterval(guarded(async () => {
    if (context.currentTime > MAX_SECONDS) await stopRecording();
    else await showSpeech(asFile(chunks, context.sampleRate));
  }), 1000);
  stopRecording = async () => {
    stopRecording = null;
    clearInterval(timer);
    microphone.getTracks().forEach((track) => track.stop());
    element("record").textContent = "Record";
    await context.close();
    await useClip(asFile(chunks, context.sampleRate));
  };
  element("record").textContent = "Stop";
  element("file").value = "";
  await useClip(null);
}

const odds = (llr) => Number(Math.exp(Math.abs(llr)).toPrecision(2)).toLocaleString("en");

element("token").onchange = guarded(async () => { await listSpeakers(); say(""); });
element("record").onclick = guarded(() => (stopRecording ?? record)());
element("file").onchange = guarded(({ target }) => useClip(target.files[0]));
document.ondragover = (event) => event.preventDefault();
document.ondrop = guarded(async (event) => {
  event.preventDefault();
  await useClip(event.dataTransfer.files[0]);
});
element("enroll").onclick = guarded(async () => {
  const { name, seconds_needed: needed } = await ask("POST", `${speakerPath()}/recordings`, clip);
  await listSpeakers();
  say(`Enrolled ${name}.${needed ? ` Add ${Math.ceil(needed)} s more for dependable answers.` : ""}`, "yes");
});
element("verify").onclick = guarded(async () => {
  const { decision, llr, at_bound: atBound, reason } = await ask("POST", `${speakerPath()}/verify`, clip);
  const name = element("name").value.trim();
  const times = `${atBound ? "at least " : ""}${odds(llr)}`;
  if (decision === "accept") say(`This is ${name}. The voice is ${times} times as likely from them as from someone else.`, "yes");
  else if (decision === "reject") say(`This is not ${name}. The voice is ${times} times as likely from someone else.`, "no");
  else say(`Cannot tell: ${reason}.`);
});
element("identify").onclick = guarded(async () => {
  const { decision, speaker, reason } = await ask("POST", "identify", clip);
  if (decision === "identified") say(`This is ${speaker}.`, "yes");
  else if (decision === "unknown") say("Nobody who is enrolled matches well enough.", "no");
  else say(`Cannot tell: ${reason}.`);
});
