// Sorting, sliders, figures on hover and saving charts. The page reads well without any of it.
// Text only ever moves through textContent, so a name from a log is never taken for markup.
"use strict";

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

const UNITS = { KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40, PiB: 2 ** 50, ms: 0.001, min: 60, h: 3600 };

// The first figure in a cell, in bytes or seconds: "1.5 GiB", "84-168 MiB", "12,000". A dash is nothing.
function amount(text) {
  if (text === "-" || text === "") return 0;
  const figure = /^([-+]?\d[\d,]*\.?\d*)(?:-[\d,.]+)?(?: (\w+))?/.exec(text);
  return figure ? Number(figure[1].replaceAll(",", "")) * (UNITS[figure[2]] ?? 1) : Number.MIN_VALUE;
}

function makeSortable(table) {
  const headers = [...table.tHead.rows[0].cells];
  const body = table.tBodies[0];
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
      const text = (row) => row.cells[column].textContent;
      // Dates of one year tie as amounts, and then sort rightly as text.
      const compare = (a, b) => (numeric && amount(text(a)) - amount(text(b))) || collator.compare(text(a), text(b));
      body.append(...[...body.rows].sort((a, b) => (descending ? compare(b, a) : compare(a, b))));
    };
  });
}

function connectSliders(whatIf) {
  const sliders = [...whatIf.querySelectorAll("input")];
  const table = whatIf.querySelector("table");
  const texts = (row) => [...row.cells].map((cell) => cell.textContent);
  const chosen = () => {
    const index = sliders.reduce((index, slider) => index * (Number(slider.max) + 1) + slider.valueAsNumber, 0);
    return texts(table.tBodies[0].rows[index]);
  };
  const titles = texts(table.tHead.rows[0]);
  const first = chosen();
  const show = () => {
    const cells = chosen();
    sliders.forEach((slider, column) => {
      slider.nextElementSibling.value = cells[column];
      slider.setAttribute("aria-valuetext", cells[column]);
    });
    const tiles = cells.map((cell, column) => {
      const [tile, figure] = [element("div"), element("dd", { textContent: cell || "-" })];
      figure.append(element("small", { textContent: cell === first[column] ? "" : `from ${first[column] || "-"}` }));
      tile.append(element("dt", { textContent: titles[column] }), figure);
      return tile;
    });
    whatIf.querySelector("dl").replaceChildren(...tiles.slice(sliders.length));
  };
  whatIf.oninput = show;
  show();
}

function connectChart(figure, tip) {
  const svg = figure.querySelector("svg");
  const file = new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
  const download = `${figure.dataset.name}.svg`;
  figure.append(element("a", { textContent: "Save as SVG", download, href: URL.createObjectURL(file) }));
  // A title shows only after a delay, and would then lie over the tip.
  for (const title of svg.querySelectorAll(".tips title")) {
    title.parentNode.dataset.tip = title.textContent;
    title.remove();
  }
  svg.onpointerleave = () => (tip.hidden = true);
  svg.onpointermove = ({ target, clientX, clientY }) => {
    tip.textContent = target.dataset.tip ?? "";
    tip.hidden = !target.dataset.tip;
    tip.style.left = `${Math.max(0, Math.min(clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${Math.min(clientY + 14, innerHeight - tip.offsetHeight - 4)}px`;
  };
}

const tip = document.body.appendChild(element("div", { id: "tip", hidden: true }));
document.querySelectorAll("table.sortable").forEach(makeSortable);
document.querySelectorAll(".what-if").forEach(connectSliders);
document.querySelectorAll("figure").forEach((figure) => connectChart(figure, tip));
document.body.classList.add("scripted");
