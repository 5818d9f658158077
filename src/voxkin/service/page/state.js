// The one state of the page. It is never changed in place: `update` replaces it, and draws it.

export const NO_CLIP = Object.freeze({
  status: "empty", // or "reading", or "ready"
  file: null,
  overview: null, // of the channel that is shown, as /v1/overview gives it
  sound: "", // the address of that channel, for the player
  channel: null, // the user's choice, from 1
  person: null, // the user's choice: a number, or "all"
  range: null, // [start, end] in seconds
  problem: "",
});

export let state = {
  session: { status: "starting", token: "", about: null, problem: "" }, // then "out" or "in"
  tab: "compare",
  clips: { a: NO_CLIP, b: NO_CLIP, c: NO_CLIP },
  microphone: null, // { slot, isLive, seconds, level }
  name: "",
  // Each is null, or a `request` with its `result` or its `problem` once it has ended.
  answers: { compare: null, speakers: null },
  enrolled: { list: null, problem: "", opened: null }, // opened: { name, recordings }
};

const views = [];

export function update(changes) {
  state = { ...state, ...changes };
  for (const view of views) view();
}

export function merge(key, changes) {
  update({ [key]: { ...state[key], ...changes } });
}

// Draw a part of the page now, and again whenever one of the values that it shows is replaced.
export function watch(select, draw) {
  let shown = null;
  const view = () => {
    const values = select(state);
    if (shown?.every((value, n) => value === values[n])) return;
    draw(...(shown = values));
  };
  views.push(view);
  view();
}
