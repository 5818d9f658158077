// Signing in. The token lasts as long as the tab, and is never part of an address.

import { call } from "./api.js";
import { byId } from "./dom.js";
import { merge, watch } from "./state.js";

const USED_LINK = "That link has been used, or is too old. Start the server again with --open.";

export async function startSession() {
  byId("sign-in").onsubmit = (event) => {
    event.preventDefault();
    signIn(byId("token").value.trim());
  };
  watch(({ session }) => [session], ({ status, problem }) => {
    byId("sign-in").hidden = status !== "out";
    byId("sign-in-problem").textContent = problem;
    if (status === "out") byId("token").focus();
  });
  addEventListener("hashchange", resume);
  await resume();
}

async function resume() {
  const ticket = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  try {
    if (ticket) sessionStorage.token = (await call("POST", "sign-in", { token: ticket })).token;
  } catch (error) {
    if (!sessionStorage.token) {
      return merge("session", { status: "out", problem: error.code ? USED_LINK : error.message });
    }
  }
  return sessionStorage.token ? signIn(sessionStorage.token) : merge("session", { status: "out" });
}

async function signIn(token) {
  try {
    // A header cannot hold other characters, and no token does.
    const about = await call("GET", "v1/about", { token: token.replace(/[^ -~]/g, "?") });
    sessionStorage.token = token;
    byId("token").value = "";
    merge("session", { status: "in", token, about, problem: "" });
  } catch (error) {
    merge("session", { status: "out", problem: error.message });
  }
}
