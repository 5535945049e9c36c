// The point editor. It starts from identification/editor.py's state and saves every change.
"use strict";

const start = JSON.parse(document.getElementById("editor-state").textContent);
const canvas = document.getElementById("canvas");
const status = document.getElementById("saved");
const control = (name) => document.querySelector(`[data-do="${name}"]`);
const NOSE = 10;
const colour = (n) => (n < NOSE ? "#00ffff" : n === NOSE ? "#ffff00" : "#00ff00");

let face = { points: start.points, hidden: start.hidden, absent: start.absent };
let chosen = 0;
let view;
const past = [];
const future = [];

const circles = start.names.map((name, n) => {
  const circle = document.createElementNS(canvas.namespaceURI, "circle");
  circle.dataset.point = n;
  return canvas.appendChild(circle);
});
const rows = start.names.map((name, n) => {
  const row = document.createElement("button");
  row.append(`P${n + 1} ${name.replaceAll("_", " ")}`, document.createElement("em"));
  row.onclick = () => choose(n);
  return document.getElementById("point-list").appendChild(row);
});

// Drawing

const unitsPerPixel = () => view.side / Math.min(canvas.clientWidth, canvas.clientHeight);

function draw() {
  canvas.setAttribute("viewBox", `${view.x - view.side / 2} ${view.y - view.side / 2} ${view.side} ${view.side}`);
  const rays = face.points.filter((_, n) => !face.absent[n] && !face.absent[NOSE]);
  canvas.querySelector(".rays").setAttribute("d", rays.map((to) => `M${face.points[NOSE]}L${to}`).join(""));
  face.points.forEach(([x, y], n) => {
    const look = face.absent[n] ? "absent" : face.hidden[n] ? "covered" : "seen";
    const attributes = { cx: x, cy: y, r: 5 * unitsPerPixel(), fill: colour(n), stroke: colour(n) };
    for (const [name, value] of Object.entries(attributes)) circles[n].setAttribute(name, value);
    circles[n].setAttribute("class", n === chosen ? `${look} chosen` : look);
    rows[n].ariaPressed = n === chosen;
    rows[n].lastChild.textContent = face.absent[n] ? "absent" : face.hidden[n] ? "hidden" : "";
  });
  for (const flag of ["hidden", "absent"]) control(flag)?.setAttribute("aria-pressed", face[flag][chosen]);
  control("undo").disabled = !past.length;
  control("redo").disabled = !future.length;
}

function fit() {
  const [xs, ys] = [0, 1].map((axis) => face.points.map((point) => point[axis]));
  const middle = (values) => (Math.min(...values) + Math.max(...values)) / 2;
  const extent = (values) => Math.max(...values) - Math.min(...values);
  view = { x: middle(xs), y: middle(ys), side: 1.9 * Math.max(extent(xs), extent(ys)) };
}

function zoom(factor, [x, y] = face.points[chosen]) {
  const side = Math.min(Math.max(view.side * factor, 8), 2 * Math.max(start.width, start.height));
  const kept = side / view.side;
  view = { x: x + (view.x - x) * kept, y: y + (view.y - y) * kept, side };
}

function choose(n) {
  chosen = (n + rows.length) % rows.length;
  draw();
}

// Saving

let unsaved = false;
let sending = Promise.resolve(true);
let timer;

async function send() {
  if (!unsaved) return true;
  unsaved = false;
  let problem = "The server cannot be reached.";
  try {
    const response = await fetch(start.saveUrl, {
      method: "POST",
      keepalive: true,
      headers: { "Content-Type": "application/json", ...JSON.parse(document.body.getAttribute("hx-headers")) },
      body: JSON.stringify({ points: face.points.map((p, n) => (face.absent[n] ? null : p)), hidden: face.hidden }),
    });
    problem = response.ok ? "" : (await response.json()).error.message;
  } catch {}
  unsaved ||= Boolean(problem);
  status.textContent = problem ? `Not saved. ${problem}` : unsaved ? "Saving…" : "Saved";
  status.classList.toggle("failed", Boolean(problem));
  if (!problem) document.querySelector("[data-until-saved]")?.remove();
  return !problem;
}

// One request at a time, so that an older state never overtakes a newer one.
const save = () => (sending = sending.then(send));

function changed() {
  unsaved = true;
  status.textContent = "Saving…";
  clearTimeout(timer);
  timer = setTimeout(save, 400);
}

function edit(change) {
  past.push(structuredClone(face));
  future.length = 0;
  change();
  changed();
}

function travel(from, to) {
  if (!from.length) return;
  to.push(face);
  face = from.pop();
  changed();
}

async function leave(link) {
  unsaved ||= "confirm" in link.dataset;
  if (await save()) location.assign(link.href);
}

// Input

const toggle = (flag) => control(flag) && edit(() => (face[flag][chosen] = !face[flag][chosen]));
const follow = (selector) => document.querySelector(selector)?.click();
const actions = {
  hidden: () => toggle("hidden"),
  absent: () => toggle("absent"),
  undo: () => travel(past, future),
  redo: () => travel(future, past),
  in: () => zoom(0.7),
  out: () => zoom(1 / 0.7),
  fit,
};
const keys = {
  h: actions.hidden, x: actions.absent, z: actions.undo, y: actions.redo,
  "+": actions.in, "=": actions.in, "-": actions.out, 0: fit,
  ",": () => choose(chosen - 1), ".": () => choose(chosen + 1),
  n: () => follow("[rel=next]"), p: () => follow("[rel=prev]"), c: () => follow("[data-confirm]"),
};
const arrows = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const withControl = event.ctrlKey || event.metaKey;
  if (event.target.matches("input, select, textarea") || event.altKey || (withControl && !"zy".includes(key))) return;
  if (arrows[key]) {
    const step = unitsPerPixel() * (event.shiftKey ? 10 : 1);
    const nudge = () => (face.points[chosen] = face.points[chosen].map((v, axis) => v + step * arrows[key][axis]));
    if (event.repeat) (nudge(), changed()); // holding a key is one step to undo
    else edit(nudge);
  } else if (keys[key]) {
    keys[key === "z" && event.shiftKey ? "y" : key]();
  } else {
    return;
  }
  event.preventDefault();
  draw();
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-leave]");
  if (link) (event.preventDefault(), leave(link));
  actions[event.target.dataset.do]?.();
  draw();
});

function inPhoto({ clientX, clientY }) {
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(canvas.getScreenCTM().inverse());
  return [x, y];
}

canvas.addEventListener("pointerdown", (down) => {
  const [x, y] = inPhoto(down);
  const distances = face.points.map(([px, py], n) => (face.absent[n] ? Infinity : Math.hypot(px - x, py - y)));
  const nearest = distances.indexOf(Math.min(...distances));
  const grabbed = distances[nearest] < (down.pointerType === "touch" ? 24 : 12) * unitsPerPixel();
  const [fromX, fromY] = face.points[nearest];
  let moved = false;
  if (grabbed) choose(nearest);
  canvas.setPointerCapture(down.pointerId);
  canvas.onpointermove = (event) => {
    const [nowX, nowY] = inPhoto(event);
    const move = () => (face.points[nearest] = [fromX + nowX - x, fromY + nowY - y]);
    if (!grabbed) view = { ...view, x: view.x + x - nowX, y: view.y + y - nowY };
    else if (moved) (move(), changed());
    else edit(move);
    moved = true;
    draw();
  };
  canvas.onlostpointercapture = () => (canvas.onpointermove = null);
});

canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(event.deltaY > 0 ? 1.15 : 1 / 1.15, inPhoto(event));
  draw();
}, { passive: false });

addEventListener("resize", draw);
addEventListener("beforeunload", (event) => unsaved && (save(), event.preventDefault()));
fit();
draw();
