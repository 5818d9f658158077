// The card of one clip: its name, its waveform and player, and the choice of a part of it.

import { FORMATS } from "./api.js";
import { choosePerson, chooseRange, loadClip } from "./clips.js";
import { byId, counted, element, fill, onPress, setAvailable } from "./dom.js";
import { MAX_SECONDS, stopRecording, toggleRecording } from "./microphone.js";
import { state, watch } from "./state.js";
import { mountWaveform, voice } from "./waveform.js";

export function mountClip(card) {
  const { slot, title } = card.dataset;
  card.append(byId("clip").content.cloneNode(true));
  Object.assign(card, { role: "group", ariaLabel: title });
  const part = (selector) => card.querySelector(selector);
  const [picker, start, end] = ["[type=file]", ".start", ".end"].map(part);
  part("h2").textContent = title;
  onPress(part(".choose"), () => picker.click());
  onPress(part(".record"), () => toggleRecording(slot));
  onPress(part(".whole"), () => chooseRange(slot, null));
  picker.onchange = () => {
    if (picker.files.length) takeFile(slot, picker.files[0]);
    picker.value = "";
  };
  start.onchange = end.onchange = () => chooseRange(slot, [Number(start.value), Number(end.value || Infinity)]);
  mountWaveform(slot, part(".waveform"), part("audio"));

  watch(({ clips, microphone }) => [clips[slot], microphone], (clip, microphone) => {
    const own = microphone?.slot === slot ? microphone : null;
    part(".record").textContent = own ? "Stop" : "Record";
    part(".record").classList.toggle("live", Boolean(own));
    setAvailable(part(".record"), Boolean(own || !microphone));
    Object.assign(part("meter"), { hidden: !own?.isLive, value: own?.level ?? 0 });
    Object.assign(part(".invitation"), { hidden: clip.status === "ready", textContent: invitation(clip, own) });
  });
  watch(({ clips }) => [clips[slot]], (clip) => {
    const { status, file, overview, range, problem } = clip;
    card.ariaBusy = status === "reading";
    part(".name").textContent = file?.name ?? "";
    part(".problem").textContent = problem;
    part(".loaded").hidden = !overview;
    part(".range").hidden = status !== "ready";
    fill(part(".choices"), ...(overview ? choices(slot, clip) : []));
    part(".facts").textContent = status === "ready" ? facts(overview) : "";
    [start.value, end.value] = range ?? [0, overview?.seconds ?? ""];
    part(".whole").hidden = !range;
  });
}

export async function takeFile(slot, file) {
  if (state.microphone?.slot === slot) stopRecording({ keep: false });
  await loadClip(slot, file);
}

function invitation({ status }, microphone) {
  if (microphone?.isLive) return `Recording: ${Math.floor(microphone.seconds)} s, of ${MAX_SECONDS} at most`;
  if (microphone) return "Waiting for the microphone…";
  return status === "reading" ? "Finding the speech…" : `Drop a clip here: ${FORMATS}`;
}

function facts({ seconds, speech_seconds: speech, people, wideband }) {
  if (!speech) return `${seconds.toFixed(1)} s, with no speech`;
  const who = people > 1 ? `${people} people` : counted(people, "person");
  return `${speech.toFixed(1)} s of speech in ${seconds.toFixed(1)} s · ${who} · ${wideband ? "wideband" : "telephone band"}`;
}

function choices(slot, { file, status, overview, channel, person, range }) {
  const numbers = (count) => Array.from({ length: count }, (_, n) => n + 1);
  const channels = numbers(overview.channels).map((n) => [n, `Channel ${n}`]);
  const people = numbers(overview.people).map((n) => [n, `Person ${n}`, voice(n)]);
  const asked = overview.is_call && !channel;
  const legend = asked ? "This call has a person on each channel. Whose side is it?" : "Channel";
  const whoever = status === "ready" && !asked && (overview.people > 1 || range || person);
  return [
    overview.channels > 1 &&
      radios(`${slot}-channel`, legend, channels, channel ?? (asked ? null : overview.channel), (n) => loadClip(slot, file, n)),
    whoever &&
      radios(`${slot}-person`, "Who to take", [...people, ["all", "All as one voice"]], person, (who) => choosePerson(slot, who)),
  ];
}

function radios(name, legend, options, chosen, choose) {
  const labels = options.map(([value, text, colour]) => {
    const checked = value === chosen;
    const input = element("input", { type: "radio", name, id: `${name}-${value}`, checked, onchange: () => choose(value) });
    return element("label", { dataset: colour ? { voice: colour } : {} }, input, text);
  });
  return element("fieldset", {}, element("legend", {}, legend), ...labels);
}
