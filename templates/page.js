// Copying, sorting, sliders, and charts' figures by pointer, tap and keyboard. The page reads well without any of it.
// Text only ever moves through textContent, so a name from a log is never taken for markup.
"use strict";

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const nearest = (items, distance) => items.reduce((best, item) => (distance(item) < distance(best) ? item : best));

function addCopyButton(box) {
  const lines = box.firstElementChild;
  const button = element("button", { type: "button", textContent: "Copy", ariaLive: "polite" });
  box.prepend(button);
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(lines.textContent);
      button.textContent = "Copied";
    } catch {
      // A notebook's frame and a page served without TLS have no clipboard.
      getSelection().selectAllChildren(lines);
      button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  };
}

const UNITS = { KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40, PiB: 2 ** 50, ms: 0.001, min: 60, h: 3600 };

// The first figure in a cell, in bytes or seconds: "1.5 GiB", "84-168 MiB", "-$12,000". A dash is nothing.
function amount(text) {
  if (["", "-", "none"].includes(text)) return 0;
  const figure = /^([-+]?\d[\d,]*\.?\d*)(?:-[\d,.]+)?(?: (\w+))?/.exec(text.replace("$", ""));
  return figure ? Number(figure[1].replaceAll(",", "")) * (UNITS[figure[2]] ?? 1) : Number.MIN_VALUE;
}

// Each row is a tbody with its notes. A long table holds all its rows and only hides the later ones, so that sorting
// and printing take in all.
function connectTable(table) {
  const [count, first] = [table.tBodies.length, Number(table.dataset.first)];
  const button = element("button", { type: "button" });
  let isFolded = count > first;
  const fold = () => {
    all("tbody", table).forEach((row, index) => row.classList.toggle("away", isFolded && index >= first));
    button.textContent = isFolded ? `Show all ${count} rows` : `Show only the first ${first}`;
  };
  button.onclick = () => {
    isFolded = !isFolded;
    fold();
  };
  if (isFolded) table.parentNode.after(button);
  fold();
  if (table.classList.contains("sortable") && count > 1) makeSortable(table, fold);
  else table.classList.remove("sortable");
}

function makeSortable(table, afterwards) {
  const headers = all("th", table);
  const collator = new Intl.Collator("en", { numeric: true });
  headers.forEach((header, column) => {
    const numeric = header.classList.contains("n");
    const button = element("button", { type: "button", textContent: header.textContent });
    if (header.textContent) header.replaceChildren(button);
    button.onclick = () => {
      const order = header.getAttribute("aria-sort");
      const descending = order ? order === "ascending" : numeric;
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", descending ? "descending" : "ascending");
      const text = (row) => row.rows[0].cells[column].textContent;
      // Dates of one year tie as amounts, and then sort rightly as text.
      const compare = (a, b) => (numeric && amount(text(a)) - amount(text(b))) || collator.compare(text(a), text(b));
      table.append(...all("tbody", table).sort((a, b) => (descending ? compare(b, a) : compare(a, b))));
      afterwards();
    };
  });
}

// A slider's stops lie where their values do. A drag snaps to the nearest, and a key moves on by one.
function connectSliders(block) {
  const rows = all("tbody", block);
  const sliders = all("input", block).map((input) => {
    const marks = all("button", input.closest("div"));
    return { input, marks, stops: input.dataset.stops.split(" ").map(Number), at: Number(marks[0]?.value ?? 0) };
  });
  const cases = sliders.reduce((count, { stops }) => count / stops.length, rows.length);
  const show = () => {
    const chosen = sliders.reduce((index, { stops, at }) => index * stops.length + at, 0);
    rows.forEach((row, index) => row.classList.toggle("away", Math.floor(index / cases) !== chosen));
    sliders.forEach(({ input, stops, at }, column) => {
      input.value = stops[at];
      input.ariaValueText = input.nextElementSibling.value = rows[chosen * cases].rows[0].cells[column].textContent;
    });
  };
  for (const slider of sliders) {
    const { input, marks, stops } = slider;
    const moveTo = (stop) => {
      slider.at = Math.max(0, Math.min(stop, stops.length - 1));
      show();
    };
    let isDragged = false;
    input.onpointerdown = () => (isDragged = true);
    ["keydown", "blur"].forEach((kind) => input.addEventListener(kind, () => (isDragged = false)));
    input.oninput = () => {
      const stop = nearest([...stops.keys()], (stop) => Math.abs(stops[stop] - input.value));
      moveTo(isDragged || stop !== slider.at ? stop : stop + Math.sign(input.value - stops[stop]));
    };
    marks.forEach((mark) => (mark.onclick = () => moveTo(Number(mark.value))));
  }
  block.querySelector("table").ariaLive = "polite";
  show();
}

const tip = document.body.appendChild(element("div", { id: "tip", role: "status" }));

// Shows the figures of one part of a chart, or none. They stand above the point, where no finger covers them.
function showTip(part, point) {
  document.querySelector(".chosen")?.classList.remove("chosen");
  tip.textContent = part?.dataset.tip ?? "";
  if (!part) return;
  part.classList.add("chosen");
  const box = part.getBoundingClientRect();
  const { x, y } = point ?? { x: box.x + box.width / 2, y: box.y + box.height / 2 };
  const left = Math.min(x - tip.offsetWidth / 2, document.documentElement.clientWidth - tip.offsetWidth - 8);
  const above = y - tip.offsetHeight - 16;
  tip.style.left = `${scrollX + Math.max(8, left)}px`;
  tip.style.top = `${scrollY + (above > 0 ? above : y + 24)}px`;
}

function connectDrawing(drawing) {
  // A title shows only after a delay, and would then lie over the tip.
  const parts = all(".tips title", drawing).map((title) => {
    const part = title.parentNode;
    part.dataset.tip = title.textContent;
    title.remove();
    return part;
  });
  if (!parts.length) return;
  const gap = ({ x, y }) => (part) => {
    const { left, right, top, bottom } = part.getBoundingClientRect();
    return Math.hypot(Math.max(left - x, 0, x - right), Math.max(top - y, 0, y - bottom));
  };
  drawing.onpointermove = (event) => showTip(event.target.dataset.tip ? event.target : null, event);
  // A finger is wider than most marks.
  drawing.onclick = (event) => showTip(event.target.dataset.tip ? event.target : nearest(parts, gap(event)), event);
  drawing.onpointerleave = (event) => event.pointerType === "mouse" && showTip(null);
  drawing.onblur = () => showTip(null);
  drawing.tabIndex = 0;
  drawing.onkeydown = (event) => {
    const at = parts.findIndex((part) => part.classList.contains("chosen"));
    const moves = { ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: parts.length - 1 };
    if (event.key === "Escape") showTip(null);
    if (!(event.key in moves)) return;
    event.preventDefault();
    showTip(parts[Math.max(0, Math.min(moves[event.key], parts.length - 1))]);
  };
}

function connectChart(figure) {
  const file = new Blob([new XMLSerializer().serializeToString(figure.querySelector("svg"))], { type: "image/svg+xml" });
  [...figure.children].forEach(connectDrawing);
  figure.appendChild(element("figcaption")).append(
    element("span", { textContent: "For figures, point or tap, or use the left and right arrow keys." }),
    element("a", { textContent: "Save as SVG", download: `${figure.dataset.name}.svg`, href: URL.createObjectURL(file) }),
  );
}

// For browsers whose print styles cannot open a fold.
addEventListener("beforeprint", () => {
  const closed = all("details:not([open])");
  closed.forEach((fold) => (fold.open = true));
  addEventListener("afterprint", () => closed.forEach((fold) => (fold.open = false)), { once: true });
});

all(".copy").forEach(addCopyButton);
all("table.folds").forEach(connectTable);
all(".sliders").forEach(connectSliders);
all("figure").forEach(connectChart);
document.body.classList.add("scripted");
