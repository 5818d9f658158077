// A clip's waveform, with each person's speech in a colour. Dragging picks a range, and a click seeks.

import { chooseRange } from "./clips.js";
import { element, fill, percent } from "./dom.js";
import { state, watch } from "./state.js";

const SVG = "http://www.w3.org/2000/svg";
const COLOURS = 5;
const DRAG_PIXELS = 6;

export const voice = (person) => (person ? 1 + ((person - 1) % COLOURS) : 0);

export function mountWaveform(slot, view, player) {
  const playhead = element("div", { className: "playhead" });
  const clip = () => state.clips[slot];
  view.role = "img";
  watch(({ clips }) => [clips[slot].sound], (sound) => {
    if (sound) player.src = sound;
    else player.removeAttribute("src");
    player.load();
    playhead.hidden = true;
  });
  watch(({ clips }) => [clips[slot]], ({ status, overview, person, range }) => {
    view.hidden = status !== "ready";
    if (view.hidden) return;
    const spoken = overview.turns.slice(0, 8).map((turn) => `person ${turn.person} from ${turn.start} to ${turn.end} s`);
    view.ariaLabel = `Waveform: ${spoken.join(", ") || "no speech"}`;
    fill(view, drawn(overview), ...marks(overview, person, range), playhead);
  });

  player.onplay = () => {
    const { range } = clip();
    if (range && !(range[0] <= player.currentTime && player.currentTime < range[1])) player.currentTime = range[0];
  };
  player.ontimeupdate = () => {
    const { overview, range } = clip();
    if (range && player.currentTime >= range[1]) player.pause();
    playhead.hidden = !player.currentTime;
    playhead.style.left = percent(player.currentTime / overview?.seconds);
  };

  view.onpointerdown = (down) => {
    const time = ({ clientX }) => {
      const { left, width } = view.getBoundingClientRect();
      return Math.round((10 * clip().overview.seconds * (clientX - left)) / width) / 10;
    };
    let isDrag = false;
    view.setPointerCapture(down.pointerId);
    view.onpointermove = (move) => {
      isDrag ||= Math.abs(move.clientX - down.clientX) > DRAG_PIXELS;
      if (isDrag && time(down) !== time(move)) chooseRange(slot, [time(down), time(move)].sort((a, b) => a - b));
    };
    view.onpointerup = () => {
      if (!isDrag) player.currentTime = time(down);
    };
    view.onlostpointercapture = () => (view.onpointermove = view.onpointerup = null);
  };
}

function drawn({ peaks, seconds, turns }) {
  const strokes = Object.groupBy(peaks.keys(), (n) => {
    const time = ((n + 0.5) * seconds) / peaks.length;
    return voice(turns.find(({ start, end }) => start <= time && time < end)?.person);
  });
  const image = document.createElementNS(SVG, "svg");
  image.setAttribute("viewBox", `0 -52 ${peaks.length} 120`);
  image.setAttribute("preserveAspectRatio", "none");
  for (const [colour, places] of Object.entries(strokes)) {
    const path = image.appendChild(document.createElementNS(SVG, "path"));
    path.dataset.voice = colour;
    path.setAttribute("d", places.map((n) => `M${n + 0.5} ${-0.5 - 45 * peaks[n]}V${0.5 + 45 * peaks[n]}`).join(""));
  }
  return image;
}

function marks({ seconds, turns, people }, person, range) {
  const span = (className, start, end, { person: who } = {}) => {
    const style = { left: percent(start / seconds), width: percent((end - start) / seconds) };
    return element("div", { className, style, dataset: { voice: voice(who) } }, people > 1 && who && String(who));
  };
  const others = Number.isInteger(person) ? turns.filter((turn) => turn.person !== person) : [];
  return [
    ...turns.map((turn) => span("turn", turn.start, turn.end, turn)),
    ...others.map(({ start, end }) => span("unused", start, end)),
    ...(range ? [span("unused", 0, range[0]), span("unused", range[1], seconds)] : []),
  ];
}
