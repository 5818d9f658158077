// Names and messages only ever become text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, { style, dataset, ...properties } = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  Object.assign(made.style, style);
  Object.assign(made.dataset, dataset);
  made.append(...children.filter(Boolean));
  return made;
}

// Replace what a container holds. The keyboard's focus stays on the control with the same id.
export function fill(container, ...children) {
  const focused = container.contains(document.activeElement) && document.activeElement.id;
  container.replaceChildren(...children.filter(Boolean));
  if (focused) byId(focused)?.focus();
}

export const hint = (text) => element("p", { className: "hint" }, text);
export const percent = (share) => `${100 * share}%`;
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const sentence = (text) => text.replace(/^./, (first) => first.toUpperCase()).replace(/\.?$/, ".");

// Unlike `disabled`, this leaves a button its focus, and its place among the tab stops.
export function setAvailable(button, isAvailable) {
  button.setAttribute("aria-disabled", !isAvailable);
}

export function onPress(button, action) {
  button.addEventListener("click", () => {
    if (button.getAttribute("aria-disabled") !== "true") action();
  });
}

export function ask(question, yes) {
  const dialog = byId("question");
  byId("question-text").textContent = question;
  byId("question-yes").textContent = yes;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === "yes");
  });
}
