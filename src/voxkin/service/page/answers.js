// An answer, in words that fit its strength, on a scale of evidence.

import { counted, element, fill, hint, percent, sentence } from "./dom.js";
import { state, watch } from "./state.js";

const REACH = 4; // of the scale, in powers of ten to each side
const BADGES = {
  accept: ["Accepted", "yes"],
  identified: ["Identified", "yes"],
  reject: ["Rejected", "no"],
  unknown: ["Unknown", "no"],
  inconclusive: ["Inconclusive", "unsure"],
  enrolled: ["Stored", "yes"],
};
const BUSY = { compare: "Comparing", verify: "Verifying", identify: "Identifying", enroll: "Enrolling" };

export function mountAnswer(tab, view) {
  watch(({ answers }) => [answers[tab]], (answer) => {
    const { request, result, problem } = answer ?? {};
    view.ariaBusy = Boolean(request && !result && !problem);
    view.dataset.tone = result ? BADGES[result.decision ?? "enrolled"][1] : "";
    if (!request) fill(view);
    else if (problem) fill(view, element("p", { className: "problem" }, problem));
    else if (!result) fill(view, `${BUSY[request.task]} ${request.about}…`, element("progress"));
    else fill(view, ...{ enroll: enrolment, identify: identification }[request.task]?.(request, result) ?? decision(request, result));
    if (result || problem) view.scrollIntoView({ block: "nearest" });
  });
}

function heading(text, { decision = "enrolled" }) {
  const badge = element("span", { className: "badge" }, BADGES[decision][0]);
  return element("div", { className: "row" }, badge, element("h2", { className: "grow" }, text));
}

const paragraph = (text) => text && element("p", {}, text);
const odds = (llr) => Number(Math.exp(Math.abs(llr)).toPrecision(2)).toLocaleString("en");
const strength = (llr) => state.session.about.scale.findLast(([least]) => Math.abs(llr) >= Math.log(least))?.[1];

function support(llr, [same, other]) {
  const words = strength(llr) ? `${strength(llr)} support for ${llr > 0 ? same : other}` : "no support for either side";
  return sentence(words).slice(0, -1);
}

function decision({ task, name, about }, result) {
  const { llr, at_bound: atBound, threshold, reason, score } = result;
  const sides = task === "verify" ? [name, "someone else"] : ["one speaker", "two different speakers"];
  const subject = hint(task === "verify" ? `${about} against the enrolment of ${name}` : about);
  const why = reason && paragraph(`Cannot tell: ${reason}.`);
  if (llr === null) {
    return [heading("No evidence either way", result), why, score !== null && hint(`Raw score: ${score.toFixed(3)}`), subject];
  }
  const [likelier, other] = llr > 0 ? sides : sides.toReversed();
  const times = strength(llr) ? `${atBound ? "at least " : ""}${odds(llr)} times` : "about";
  const bar = threshold === null ? "" : ` The threshold for accepting is ${odds(threshold)}.`;
  return [
    heading(support(llr, sides), result),
    paragraph(`What was heard is ${times} as likely with ${likelier} as with ${other}.${bar}`),
    ...scale(llr, threshold, sides),
    why,
    subject,
  ];
}

function scale(llr, threshold, [same, other]) {
  const at = (className, value, text) => {
    const place = Math.min(Math.max(value / Math.LN10 / REACH, -1), 1);
    return element("span", { className, style: { left: percent((1 + place) / 2) } }, text);
  };
  const powers = Array.from({ length: 2 * REACH + 1 }, (_, n) => (n - REACH) * Math.LN10);
  const ticks = powers.map((value) => at("tick", value, value ? `${odds(value)}×` : "even"));
  const marks = [threshold !== null && at("threshold", threshold, "Threshold"), at("marker", llr)];
  const ends = [`← Favours ${other}`, `Favours ${same} →`].map((text) => element("span", {}, text));
  return [
    element("div", { className: "scale", ariaHidden: true }, ...ticks, ...marks),
    element("div", { className: "ends hint", ariaHidden: true }, ...ends),
  ];
}

function identification({ about }, result) {
  const { decision, speaker, ranking, threshold, enrolled, reason } = result;
  const [best] = ranking;
  const next = {
    unknown: "If this is someone new, type their name and enrol the clip. If they should be known, try a longer clip.",
    inconclusive: best ? "Try a longer clip, or verify the name that you expect." : !enrolled && "Type a name, and enrol the clip.",
  };
  const cells = (tag, ...texts) => element("tr", {}, ...texts.map((text) => element(tag, {}, text)));
  const rows = ranking.map(({ name, llr }) => {
    const times = llr !== null && strength(llr) ? ` (${odds(llr)}×)` : "";
    return cells("td", name, llr === null ? "Not measured" : support(llr, ["them", "someone else"]) + times);
  });
  return [
    heading(speaker ? `This sounds like ${speaker}` : "Nobody is named", result),
    reason && paragraph(`Cannot tell: ${reason}.`),
    paragraph(next[decision]),
    ...(best?.llr != null ? scale(best.llr, threshold, [best.name, "someone else"]) : []),
    best && element("table", {}, cells("th", "Closest voices", "Evidence"), ...rows),
    hint(`${about} against ${counted(enrolled, "enrolled speaker")}`),
  ];
}

function enrolment({ about }, { name, recordings, seconds, seconds_needed: needed }) {
  const more = needed ? ` Add ${Math.ceil(needed)} s more for dependable answers.` : "";
  return [
    heading(`Enrolled ${name}`, {}),
    paragraph(`They now have ${Math.round(seconds)} s of speech in ${counted(recordings, "recording")}.${more}`),
    hint(about),
  ];
}
