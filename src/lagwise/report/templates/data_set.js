const collator = new Intl.Collator(undefined, { numeric: true });

function compareCells(first, second) {
  if (!("value" in first.dataset)) return collator.compare(first.textContent, second.textContent);
  const [a, b] = [first, second].map((cell) => Number(cell.dataset.value.replace("inf", "Infinity")) || 0);
  return (a > b) - (a < b);
}

for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const body = heading.closest("table").tBodies[0];
    const column = heading.cellIndex;
    body.append(...[...body.rows].sort((a, b) => sign * compareCells(a.cells[column], b.cells[column])));
  });
}

document.getElementById("filter")?.addEventListener("input", (event) => {
  const wanted = event.target.value.toLowerCase();
  for (const row of document.querySelectorAll("#edge-table tbody tr")) {
    row.hidden = ![0, 1].some((end) => row.cells[end].textContent.toLowerCase().includes(wanted));
  }
});

const drawn = JSON.parse(document.getElementById("drawn").textContent);

function showLinksOf(name) {
  drawn.arrows.forEach((ends, number) => {
    for (const part of ["arrow", "lags"]) {
      document.getElementById(`${part}-${number}`).classList.toggle("faded", name !== null && !ends.includes(name));
    }
  });
}

drawn.nodes.forEach((name, number) => {
  const node = document.getElementById(`node-${number}`);
  node.appendChild(document.createElementNS(node.namespaceURI, "title")).textContent = name;
  node.addEventListener("pointerenter", () => showLinksOf(name));
  node.addEventListener("pointerleave", () => showLinksOf(null));
});
