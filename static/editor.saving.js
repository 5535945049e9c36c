// Saves the point editor's every change, and never over what somebody else has saved meanwhile.
"use strict";

const status = document.getElementById("saved");
const meanwhile = document.getElementById("meanwhile");

let stored = structuredClone(start.face); // as the server last had it
let revision = start.revision;
let unsaved = false;
let inFlight = false;
let sending = Promise.resolve(true);
let timer;
let joins = 0; // how often another's points have been taken over

const placed = (one) => one.points.map((point, n) => (one.absent[n] ? null : point));
const pointState = (one, n) => [placed(one)[n], one.hidden[n]];
const differs = (a, b, n) => !same(pointState(a, n), pointState(b, n));

function say(text, { failed = false } = {}) {
  status.textContent = text;
  status.classList.toggle("failed", failed);
}

function showLabels() {
  const unconfirmed = stored.absent.every(Boolean) ? "none" : "model";
  for (const badge of document.querySelectorAll("[data-labels]")) {
    badge.hidden = badge.dataset.labels !== (stored.confirmed ? "confirmed" : unconfirmed);
  }
}

function post(url, fields) {
  return fetch(url, {
    method: "POST",
    keepalive: true,
    headers: { "Content-Type": "application/json", "X-CSRFToken": csrfToken() },
    body: JSON.stringify({ ...fields, revision }),
  });
}

function copyPoint(from, to, n) {
  for (const part of ["points", "hidden", "absent"]) to[part][n] = from[part][n];
}

// Takes over the points that another has saved, and keeps our changes to the points that they left
// alone. Where both changed a point, theirs stands and ours is one Undo away.
async function joinTheirs() {
  const latest = await (await fetch(start.latestUrl)).json();
  const ours = [...face.points.keys()].filter((n) => differs(face, stored, n));
  const isContested = (n) => differs(latest.face, stored, n) && differs(latest.face, face, n);
  const contested = ours.filter(isContested);
  const [joined, withAllOurs] = [structuredClone(latest.face), structuredClone(latest.face)];
  for (const n of ours) {
    copyPoint(face, withAllOurs, n);
    if (!contested.includes(n)) copyPoint(face, joined, n);
  }
  past.length = future.length = 0;
  if (contested.length) past.push({ ...withAllOurs, confirmed: face.confirmed });
  [stored, revision, face] = [latest.face, latest.revision, joined];
  const names = contested.map((n) => `P${n + 1}`).join(", ");
  meanwhile.textContent = [
    `${latest.annotator ?? "Somebody"} changed this image meanwhile, and you now see their points.`,
    ours.length > contested.length ? "Your changes to other points are kept." : "",
    names ? `You both changed ${names}: Undo puts yours in place of theirs.` : "",
  ].join(" ");
  meanwhile.hidden = false;
  joins += 1;
  unsaved = false;
  say("");
  if (!same(face, stored)) changed();
  showLabels();
  draw();
}

async function refusal(response) {
  const { error } = await response.json().catch(() => ({}));
  if (error?.code === "not_authenticated") return { status: 401 };
  return { status: response.status, reason: error?.fields.points?.join(" ") ?? error?.message };
}

function fail(failure) {
  unsaved = true;
  say("Not saved", { failed: true });
  reportFailure(canvas, { ...failure, lost: "The points are not saved.", retry: save });
}

// Resolves to whether the server now has just what the user saw.
async function send() {
  if (!unsaved) return true;
  const sent = structuredClone(face);
  const isOriginal = same(sent, start.original);
  const missing = start.fewest - placed(sent).filter(Boolean).length;
  if (missing > 0 && !isOriginal) {
    say(`Not saved. Place ${missing} more of the points.`, { failed: true });
    return false;
  }
  const { hidden, confirmed } = sent;
  const fields = isOriginal ? {} : { points: placed(sent), hidden, confirmed };
  unsaved = false;
  inFlight = true;
  try {
    const response = await post(isOriginal ? start.resetUrl : start.saveUrl, fields);
    if (response.ok) {
      [stored, revision] = [sent, (await response.json()).revision];
      say(unsaved ? "Saving…" : "Saved");
      showLabels();
    } else if (response.status === 409) {
      await joinTheirs();
    } else {
      fail(await refusal(response));
      return false;
    }
    reportSuccess(canvas);
    return response.ok;
  } catch {
    fail({ status: 0 });
    return false;
  } finally {
    inFlight = false;
  }
}

// One request at a time, so that an older state never overtakes a newer one.
const save = () => (sending = sending.then(send));

function changed() {
  unsaved = true;
  say("Saving…");
  clearTimeout(timer);
  timer = setTimeout(save, 400);
}

async function fieldsSaved() {
  while (isSavingField()) {
    await new Promise((resolve) => {
      document.addEventListener("htmx:afterRequest", resolve, { once: true });
    });
  }
  return !hasUnsavedField();
}

// What could not be saved keeps the user here once. The next time, the browser asks them.
let warned = false;

async function leave(link) {
  const confirms = "confirm" in link.dataset;
  if (confirms && face.absent.every(Boolean)) {
    say("There are no points to confirm. Place them first.", { failed: true });
    return;
  }
  if (confirms && !face.confirmed) edit(() => {});
  unsaved ||= confirms; // even if confirmed already, another may have changed it since
  draw();
  const joinsBefore = joins;
  const isSaved = (await save()) && (await fieldsSaved());
  if (joins > joinsBefore) return; // the user has not seen these points yet
  if (isSaved || (warned && !confirms)) location.assign(link.href);
  warned = !isSaved;
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-leave]");
  if (!link) return;
  event.preventDefault();
  leave(link);
});

addEventListener("beforeunload", (event) => {
  if (!unsaved && !inFlight) return;
  save();
  event.preventDefault();
});
