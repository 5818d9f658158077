// Wires the page's parts to the state.

import { mountAnswer } from "./answers.js";
import { mountClip, takeFile } from "./clip-view.js";
import { changeClip, needs, withoutAnswer } from "./clips.js";
import { byId, onPress, setAvailable } from "./dom.js";
import { stopRecording } from "./microphone.js";
import { startSession } from "./session.js";
import { listSpeakers, mountSpeakers } from "./speakers.js";
import { NO_CLIP, state, update, watch } from "./state.js";
import * as tasks from "./tasks.js";

const SLOTS = { compare: ["a", "b"], speakers: ["c"] };
const all = (selector) => document.querySelectorAll(selector);
const isBusy = (answer) => Boolean(answer && !answer.result && !answer.problem);
const compareNeeds = ({ a, b }) => needs(a, "the known voice") || needs(b, "the questioned voice");

function mountTabs() {
  for (const button of all("[data-tab]")) {
    onPress(button, () => {
      if (state.microphone) stopRecording({ keep: true });
      update({ tab: (sessionStorage.tab = button.dataset.tab) });
    });
  }
  update({ tab: sessionStorage.tab ?? state.tab });
  watch(({ tab, session }) => [tab, session.status === "in"], (current, isIn) => {
    byId("tabs").hidden = !isIn;
    for (const tab of Object.keys(SLOTS)) {
      byId(`view-${tab}`).hidden = !isIn || tab !== current;
      byId(`tab-${tab}`).ariaCurrent = tab === current ? "page" : null;
    }
    if (isIn && current === "speakers") listSpeakers();
  });
}

function mountTasks() {
  for (const [name, task] of Object.entries(tasks)) onPress(byId(name), task);
  byId("name").oninput = ({ target }) => update({ name: target.value, answers: withoutAnswer("speakers") });
  watch(({ clips, name, answers }) => [clips, name.trim(), answers], (clips, name, answers) => {
    const [pair, one] = [compareNeeds(clips), needs(clips.c, "a clip")];
    byId("compare-needs").textContent = pair;
    byId("speakers-needs").textContent = one || (name ? "" : "Type a name to verify or enrol.");
    setAvailable(byId("compare"), !pair && !isBusy(answers.compare));
    setAvailable(byId("identify"), !one && !isBusy(answers.speakers));
    for (const id of ["verify", "enroll"]) setAvailable(byId(id), Boolean(name) && !one && !isBusy(answers.speakers));
  });
}

async function loadExample(slot, name) {
  const file = `synthetic-${name}.ogg`;
  const response = await fetch(`examples/${file}`).catch(() => null);
  if (response?.ok) await takeFile(slot, new File([await response.blob()], file));
  else changeClip(slot, { ...NO_CLIP, problem: "The example could not be fetched. Check that voxkin serve is still running." });
}

function mountExamples() {
  for (const button of all("[data-example]")) {
    onPress(button, async () => {
      await Promise.all(button.dataset.example.split(" ").map((name, n) => loadExample(SLOTS.compare[n], name)));
      if (!compareNeeds(state.clips)) tasks.compare();
    });
  }
}

// Two files fill both cards. One goes where it was dropped, or else to the first empty card.
function mountDropping() {
  const cardUnder = ({ target }) => target.closest?.("[data-slot]");
  const highlight = (card) => all("[data-slot]").forEach((each) => each.classList.toggle("over", each === card));
  document.ondragleave = () => highlight(null);
  document.ondragover = (event) => {
    event.preventDefault();
    highlight(cardUnder(event));
  };
  document.ondrop = async (event) => {
    event.preventDefault();
    highlight(null);
    const [files, slots] = [[...event.dataTransfer.files], SLOTS[state.tab]];
    if (!files.length || state.session.status !== "in") return;
    const single = cardUnder(event)?.dataset.slot ?? slots.find((slot) => !state.clips[slot].file) ?? slots.at(-1);
    if (files.length <= slots.length) files.forEach((file, n) => takeFile(files.length > 1 ? slots[n] : single, file));
    else changeClip(single, { ...NO_CLIP, problem: `${files.length} files were dropped. Drop ${slots.length > 1 ? "one or two" : "one"} at a time.` });
  };
}

all("[data-slot]").forEach(mountClip);
for (const tab of Object.keys(SLOTS)) mountAnswer(tab, byId(`answer-${tab}`));
mountSpeakers();
mountTabs();
mountTasks();
mountExamples();
mountDropping();
startSession();
