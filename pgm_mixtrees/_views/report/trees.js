// The trees. Each picture is one stop for Tab, and the arrow keys move among its nodes.
const STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1, Enter: 0, " ": 0 };

function markOverflow() {
  for (const box of document.querySelectorAll(".scroll")) {
    const overflows = box.scrollWidth > box.clientWidth + 1;
    box.classList.toggle("overflows", overflows);
    // A table that scrolls needs the keyboard's focus. A picture has it through its nodes.
    box.tabIndex = overflows && !box.querySelector(".node") ? 0 : -1;
  }
}

function choose(tree, node) {
  for (const element of tree.querySelectorAll(".chosen")) element.classList.remove("chosen");
  tree.querySelector(".node[aria-pressed=true]")?.setAttribute("aria-pressed", "false");
  const panel = tree.querySelector("aside");
  panel.classList.toggle("open", node !== null);
  if (node === null) return;
  const { variable } = node.dataset;
  for (const other of tree.querySelectorAll(".node")) other.tabIndex = other === node ? 0 : -1;
  node.setAttribute("aria-pressed", "true");
  const parts = `.edge:not(.hub)[data-ends~="${variable}"], .sheet[data-variable="${variable}"]`;
  for (const element of tree.querySelectorAll(parts)) element.classList.add("chosen");
  for (const box of [panel, ...panel.querySelectorAll(".chosen .scroll")]) box.scrollTo(0, 0);
  node.scrollIntoView({ block: "nearest", inline: "nearest" });
  markOverflow();
}

function close(tree) {
  tree.querySelector(".node[tabindex='0']").focus({ preventScroll: true });
  choose(tree, null);
}

function centreOnRoot(tree) {
  const box = tree.querySelector(".picture");
  const root = box.querySelector(".node").getBoundingClientRect();
  box.scrollLeft += root.x + root.width / 2 - box.getBoundingClientRect().x - box.clientWidth / 2;
}

for (const tree of document.querySelectorAll(".tree")) {
  const nodes = [...tree.querySelectorAll(".node")];
  nodes.forEach((node, i) => {
    node.onclick = () => choose(tree, node);
    node.onkeydown = (event) => {
      if (!(event.key in STEPS)) return;
      const next = nodes.at((i + STEPS[event.key]) % nodes.length);
      event.preventDefault();
      next.focus({ preventScroll: true });
      choose(tree, next);
    };
  });
  const finder = tree.querySelector("input[type=search]");
  finder.oninput = () => {
    const wanted = finder.value.trim().toLowerCase();
    const names = nodes.map((node) => node.getAttribute("aria-label").toLowerCase());
    const place = names.includes(wanted) ? names.indexOf(wanted) : names.findIndex((name) => name.includes(wanted));
    choose(tree, wanted && place >= 0 ? nodes[place] : null);
    tree.querySelector(".finder output").textContent = place < 0 ? "No column in this tree has that in its name." : "";
  };
  tree.querySelector(".close").onclick = () => close(tree);
  tree.addEventListener("keydown", (event) => event.key === "Escape" && close(tree));
  tree.ontoggle = () => centreOnRoot(tree);
}

// The address holds the reader's question, so a link within the page must leave it alone.
for (const link of document.querySelectorAll("a[href^='#']")) {
  link.onclick = (event) => {
    event.preventDefault();
    const section = document.querySelector(link.hash);
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  };
}

// Browsers print nothing of a closed <details>.
let openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint = [...document.querySelectorAll("details:not([open])")];
  for (const details of openedForPrint) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of openedForPrint) details.open = false;
});
addEventListener("resize", markOverflow);
addEventListener("toggle", markOverflow, true);
markOverflow();
