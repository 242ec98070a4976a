// Shows one picture at its full resolution, and gives the page its list of contents and its switch for heat maps.
const $ = (selector) => document.querySelector(selector);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

const viewer = {
  box: $("#viewer"),
  stage: $("#viewer .picture"),
  scale: 1,
  left: 0,
  top: 0,

  get isOpen() {
    return !this.box.hidden;
  },

  open(figure) {
    const picture = figure.querySelector(".picture");
    if (!picture) return;
    const [small, ...layers] = [...picture.children].map((image) => image.cloneNode());
    const full = element("img", { src: picture.dataset.full || small.src, onload: () => this.fit() });
    full.addEventListener("error", () => (full.src = small.src), { once: true }); // The page was copied alone.
    this.stage.replaceChildren(full, ...layers);
    const label = figure.querySelector(".label")?.textContent ?? figure.querySelector("textarea")?.value;
    $("#viewer-name").textContent = label ? `${label} · ${figure.title}` : figure.title;
    this.box.style.top = figure.closest("#labelling") ? `${this.belowTools()}px` : "0";
    this.box.hidden = false;
  },

  belowTools() {
    const tools = $("#tools");
    scrollBy(0, tools.getBoundingClientRect().top);
    return tools.getBoundingClientRect().bottom;
  },

  close() {
    this.box.hidden = true;
  },

  fit() {
    const { naturalWidth, naturalHeight } = this.stage.firstChild;
    this.scale = Math.min(this.box.clientWidth / naturalWidth, this.box.clientHeight / naturalHeight);
    this.left = (this.box.clientWidth - this.scale * naturalWidth) / 2;
    this.top = (this.box.clientHeight - this.scale * naturalHeight) / 2;
    this.draw();
  },

  // The point at x and y stays where it is.
  zoom(factor, x = this.box.clientWidth / 2, y = this.box.clientHeight / 2) {
    this.left = x - (x - this.left) * factor;
    this.top = y - (y - this.top) * factor;
    this.scale *= factor;
    this.draw();
  },

  draw() {
    const { naturalWidth, naturalHeight } = this.stage.firstChild;
    const box = {
      left: this.left,
      top: this.top,
      width: this.scale * naturalWidth,
      height: this.scale * naturalHeight,
    };
    for (const [name, pixels] of Object.entries(box)) this.stage.style[name] = `${pixels}px`;
    this.stage.classList.toggle("blocks", this.scale > 3);
    $("#zoom").textContent = `${Math.round(100 * this.scale)}%`;
  },
};

viewer.box.addEventListener("wheel", (event) => {
  event.preventDefault();
  viewer.zoom(event.deltaY < 0 ? 1.25 : 0.8, event.clientX, event.clientY - viewer.box.offsetTop);
});
viewer.box.addEventListener("mousedown", (event) => event.preventDefault()); // The keys stay with the labelling.
viewer.box.addEventListener("mousemove", ({ buttons, movementX, movementY }) => {
  if (!buttons) return;
  viewer.left += movementX;
  viewer.top += movementY;
  viewer.draw();
});
$("#zoom-in").addEventListener("click", () => viewer.zoom(1.5));
$("#zoom-out").addEventListener("click", () => viewer.zoom(1 / 1.5));
$("#zoom").addEventListener("click", () => viewer.zoom(1 / viewer.scale));
$("#fit").addEventListener("click", () => viewer.fit());
$("#close").addEventListener("click", () => viewer.close());
document.addEventListener("keydown", ({ key }) => key === "Escape" && viewer.close());
for (const type of ["click", "dblclick"]) {
  document.addEventListener(type, ({ target }) => {
    const figure = target.matches("img") && target.closest("figure");
    if (figure && (type === "dblclick" || !figure.dataset.card)) viewer.open(figure); // On a card, a click selects.
  });
}

$("#heat-switch").hidden = !$(".heat");
$("#heat-switch").addEventListener("mousedown", (event) => event.preventDefault());
$("#heat-switch input").addEventListener("change", ({ target }) =>
  document.body.classList.toggle("bare", !target.checked),
);

const hasManyHeads = $("#head2") !== null;
for (const heading of $("nav") ? document.querySelectorAll(hasManyHeads ? "h2" : "h2, section > h3") : []) {
  heading.id = `part${$("nav").children.length}`;
  $("nav").append(element("a", { href: `#${heading.id}`, textContent: heading.textContent.split(/[,(]/)[0] }));
}
