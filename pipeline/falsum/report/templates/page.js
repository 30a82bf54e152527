// The page is complete without this script. It adds readouts, and marks the causes of a chosen value.
"use strict";
const all = (root, selector) => [...root.querySelectorAll(selector)];
const data = (element) => JSON.parse(element.querySelector(":scope > script").textContent);
const nodes = (element) => (element.dataset.nodes ?? "").split(" ").filter(Boolean);
const nearest = (items, distance) => items.reduce((a, b) => (distance(b) < distance(a) ? b : a));

function percent(event, element) {
  const box = element.getBoundingClientRect();
  return (100 * (event.clientX - box.left)) / box.width;
}

function pin(parent, kind, at) {
  const element = parent.appendChild(document.createElement("span"));
  element.className = kind;
  element.style.left = `${at}%`;
  return element;
}

function addReadouts(group) {
  const charts = all(group, ".chart").map((chart) => {
    const readout = chart.querySelector(".readout");
    const cursor = pin(chart.querySelector(".plot"), "cursor", 0);
    cursor.hidden = true;
    return { readout, cursor, extent: readout.textContent, samples: data(chart) };
  });
  group.addEventListener("pointermove", (event) => {
    const x = 10 * percent(event, group.querySelector(".plot"));
    for (const { readout, cursor, samples } of charts) {
      const i = nearest([...samples.x.keys()], (k) => Math.abs(samples.x[k] - x));
      const { unit, axis, axisUnit } = readout.dataset;
      const when = axisUnit ? `${samples.time[i]} ${axisUnit}` : `${axis} ${samples.time[i]}`;
      readout.textContent = `${samples.value[i]} ${unit} at ${when}`;
      cursor.style.left = `${samples.x[i] / 10}%`;
      cursor.hidden = false;
    }
  });
  group.addEventListener("pointerleave", () => {
    for (const { readout, cursor, extent } of charts) {
      readout.textContent = extent;
      cursor.hidden = true;
    }
  });
}

function markSteps(table, choice) {
  const columns = all(table, "thead th").map((head) => nodes(head).flatMap((node) => choice.steps[node] ?? []));
  for (const row of all(table, "tr[data-step]")) {
    const step = Number(row.dataset.step);
    const within = ([first, last]) => first <= step && step <= last;
    columns.forEach((intervals, i) => row.cells[i].classList.toggle("cause", intervals.some(within)));
  }
}

function addChoices(tree) {
  const finding = tree.closest(".finding");
  const caption = tree.querySelector(".chosen");
  const choices = data(tree);

  function choose(choice, row, stop) {
    for (const path of all(finding, ".marks")) {
      path.setAttribute("d", nodes(path).map((node) => choice.marks[node] ?? "").join(""));
    }
    for (const table of all(finding, ".steps.main")) markSteps(table, choice);
    for (const other of all(tree, ".current")) other.classList.remove("current");
    stop?.classList.add("current");
    finding.classList.toggle("exploring", choice !== choices[0]);
    caption.hidden = !row;
    if (row) {
      const text = row.querySelector("code").cloneNode(true);
      text.className = "";
      caption.firstChild.replaceChildren(text, ` ${choice.value} ${choice.reason}`);
    }
  }

  for (const row of all(tree, ".row")) {
    const bar = row.querySelector(".bar");
    const own = choices.filter((choice) => choice.node === Number(row.dataset.node)).sort((a, b) => a.at - b.at);
    const stops = own.map((choice) => pin(bar, "stop", choice.at));
    const pick = (i) => own[i] && choose(own[i], row, stops[i]);
    bar.addEventListener("click", (event) => {
      // The nearest prepared sample that has the value which was clicked.
      const at = percent(event, bar);
      const distance = (i) => Math.abs(own[i].at - at) + (event.target.classList.contains(own[i].truth) ? 0 : 100);
      if (own.length) pick(nearest([...own.keys()], distance));
    });
    bar.addEventListener("keydown", (event) => {
      const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (event.key === "Escape") choose(choices[0]);
      if (move) pick(Math.max(0, stops.findIndex((stop) => stop.classList.contains("current")) + move));
    });
  }
  caption.querySelector("button").addEventListener("click", () => choose(choices[0]));
}

all(document, ".axis-group").forEach(addReadouts);
all(document, ".tree").forEach(addChoices);

// In a notebook's frame, a link to "#..." would load the notebook itself.
for (const link of all(document, "a[href^='#']")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    document.querySelector(link.getAttribute("href")).scrollIntoView();
  });
}

// A long run opens at its first cause.
for (const scroll of all(document, ".scroll")) {
  scroll.scrollTop = (scroll.querySelector(".cause")?.parentElement.offsetTop ?? 0) - scroll.clientHeight / 2;
}

// A wide drawing opens at its middle, where an automaton starts.
for (const pan of all(document, ".pan")) {
  addEventListener("load", () => pan.scrollTo((pan.scrollWidth - pan.clientWidth) / 2, 0));
}

if (window.frameElement?.srcdoc) {
  new ResizeObserver(() => (frameElement.style.height = `${document.body.scrollHeight + 4}px`)).observe(document.body);
}
