// Selecting cards and giving them labels, by keys and by the mouse.
function startLabelling(section) {
  const table = JSON.parse(section.dataset.table);
  const work = new Work(table, refresh);
  const cards = [...section.querySelectorAll("figure")].map((figure) => {
    const card = { figure, field: figure.querySelector("textarea"), ...JSON.parse(figure.dataset.card) };
    return { ...card, key: work.keyOf(Work.row(card.cells, card.guesses)) };
  });
  const cardsByKey = new Map(); // Copies of one picture share their labels.
  for (const card of cards) cardsByKey.set(card.key, [...(cardsByKey.get(card.key) ?? []), card]);
  const cardOf = (target) => cards.find((card) => card.figure.contains(target));
  const given = (card) => work.entries.get(card.key)?.labels ?? card.asked.map(() => null);
  const labelsOf = (card) => given(card).map((label, at) => label ?? card.guesses[at]);
  const isDone = (card) => given(card).some((label) => label !== null);
  const visible = () => cards.filter((card) => !card.figure.hidden);
  const say = (text) => ($("#message").textContent = text);
  let selected = new Set();
  let current = cards[0];

  // Classes.

  const addedTo = (question) => work.entries.get(`classes of ${question.name}`)?.classes ?? [];
  const classesOf = (question) => [...new Set([...question.classes, ...addedTo(question)])];
  const asked = () => (current.asked.length > 1 ? $("#question").selectedIndex : current.asked[0]);

  // A class of one character has that key, if it is free. A class that is added never takes another's key.
  function keysOf(classes) {
    const free = new Set("1234567890abcdefghijklmnopqrstuvwxyz");
    return classes.map((name) => {
      const key = free.has(name.toLowerCase()) ? name.toLowerCase() : [...free][0];
      free.delete(key);
      return key;
    });
  }

  function addClasses(question, names) {
    const added = new Set(names.filter((name) => name && !classesOf(question).includes(name)));
    if (added.size) work.change([[`classes of ${question.name}`, { classes: [...addedTo(question), ...added] }]]);
  }

  function addTypedClass() {
    const name = $("#class-name").value.trim().normalize("NFC");
    const question = table.questions[asked()];
    const twin = classesOf(question).find((one) => one.toLowerCase() === name.toLowerCase());
    say(twin ? `There is a class "${twin}" already.` : "");
    if (!twin) addClasses(question, [name]);
    $("#class-name").value = "";
    showClasses();
    focus();
  }

  function showClasses() {
    if (!$("#classes")) return;
    const classes = classesOf(table.questions[asked()]);
    const buttons = keysOf(classes).map((key, at) => {
      const button = element("button", { textContent: classes[at], onclick: () => label(classes[at]) });
      if (key) button.append(" ", element("kbd", { textContent: key }));
      return button;
    });
    $("#classes").replaceChildren(...buttons);
    const listed = new Set([...$("#filter").options].map((option) => option.value));
    for (const name of classes.filter((one) => !listed.has(`=${one}`))) $("#filter").add(new Option(name, `=${name}`));
  }

  // Selecting.

  function select(chosen, newCurrent) {
    for (const card of selected) card.figure.classList.remove("selected");
    selected = new Set(chosen);
    for (const card of selected) card.figure.classList.add("selected");
    const needsOtherClasses = newCurrent.asked[0] !== current.asked[0];
    current = newCurrent;
    if (needsOtherClasses) showClasses();
  }

  function focus() {
    (current.field ?? current.figure).focus({ preventScroll: true });
  }

  function goTo(card) {
    if (!card) return;
    select([card], card);
    card.figure.style.scrollMarginTop = `${$("#tools").offsetHeight + 8}px`;
    card.figure.scrollIntoView({ block: "nearest" });
    focus();
    if (viewer.isOpen) viewer.open(card.figure);
  }

  function step(count) {
    const shown = visible();
    goTo(shown[Math.max(0, Math.min(shown.indexOf(current) + count, shown.length - 1))]);
  }

  function click(card, { shiftKey, ctrlKey, metaKey }) {
    if (shiftKey) {
      const shown = visible();
      const ends = [Math.max(shown.indexOf(current), 0), shown.indexOf(card)];
      select(shown.slice(Math.min(...ends), Math.max(...ends) + 1), current);
    } else if (ctrlKey || metaKey) {
      select(selected.has(card) ? [...selected].filter((one) => one !== card) : [...selected, card], card);
    } else {
      select([card], card);
    }
  }

  function filter() {
    const choice = $("#filter").value;
    const words = $("#search").value.toLowerCase();
    for (const card of cards) {
      const fits =
        { all: true, open: !isDone(card), done: isDone(card) }[choice] ?? labelsOf(card).includes(choice.slice(1));
      card.figure.hidden = !(fits && [card.cells[0], ...labelsOf(card)].join(" ").toLowerCase().includes(words));
    }
    select(visible().slice(0, 1), visible()[0] ?? current);
  }

  // Labelling.

  // `labelsFor` gives a card's new labels. Then it goes on to the card after the selection.
  function give(labelsFor, goesOn = true) {
    const entries = [...selected].map((card) => [card.key, { labels: labelsFor(card), cells: card.cells }]);
    const changes = entries.filter(([, entry]) => entry.labels.some((one) => one !== null));
    if (changes.length) work.change(changes);
    const shown = visible();
    if (goesOn && selected.size) goTo(shown[shown.findLastIndex((card) => selected.has(card)) + 1] ?? shown.at(-1));
    focus();
  }

  function label(name) {
    const question = asked();
    give(
      (card) => given(card).map((old, at) => (card.asked[at] === question ? name : old)),
      current.asked.length === 1,
    );
  }

  const confirm = () => give((card) => labelsOf(card).map((one, at) => one || given(card)[at]));
  const omit = () => give((card) => card.asked.map(() => ""));

  function undo() {
    goTo(cardsByKey.get(work.undo()[0])?.[0]);
    showClasses();
  }

  function refresh(keys) {
    for (const card of keys.flatMap((key) => cardsByKey.get(key) ?? [])) {
      const labels = labelsOf(card);
      card.figure.classList.toggle("done", isDone(card));
      if (card.field) {
        if (card.field.value !== labels[0]) card.field.value = labels[0];
        card.field.rows = labels[0].split("\n").length;
        continue;
      }
      const named = (one, at) => (table.questions.length > 1 ? `${table.questions[card.asked[at]].name}: ${one}` : one);
      const words = labels.map((one, at) => named(one || (given(card)[at] === "" ? "(left out)" : "?"), at));
      card.figure.querySelector(".label").textContent = words.join("\n");
    }
    $("#done").textContent = `${cards.filter(isDone).length} of ${cards.length} done`;
    $("#count").textContent = finished().length;
    $("#download").disabled = !finished().length;
    $("#undo").disabled = !work.history.length;
    if (!work.isStored) say("This browser cannot store your work. Download it before you leave.");
  }

  // The table.

  // Triples of a key, labels and cells: of earlier pages in this folder, and of this one.
  function finished() {
    const earlier = [...work.entries].filter(([key, entry]) => entry.cells && !cardsByKey.has(key));
    const onPage = [...cardsByKey.values()].map(([card]) => card).filter(isDone);
    return [
      ...earlier.map(([key, entry]) => [key, entry.labels, entry.cells]),
      ...onPage.map((card) => [card.key, given(card), card.cells]),
    ];
  }

  // The copy of a picture lies beside the page, wherever that is by now.
  function withWholePath(row) {
    const column = table.titles.indexOf("kept_copy");
    if (column < 0 || !row[column].startsWith(".")) return row;
    const folder = decodeURIComponent(new URL(".", location).pathname).replace(/^\/(?=[a-z]:)/i, "");
    const server = location.host ? `//${location.host}` : "";
    return row.map((cell, at) => (at === column ? server + folder + cell : cell));
  }

  function download() {
    const done = finished();
    const csv = toCsv([table.titles, ...done.map(([, labels, cells]) => withWholePath(Work.row(cells, labels)))]);
    element("a", { href: URL.createObjectURL(new Blob([csv], { type: "text/csv" })), download: table.name }).click();
    work.put(done.map(([key, labels, cells]) => [key, { labels, cells, isDownloaded: true }]));
  }

  async function load(file) {
    const [header = [], ...rows] = fromCsv(await file.text());
    const width = cards[0].asked.length;
    const lacking = table.titles.filter((title) => !header.includes(title));
    if (lacking.length) return say(`${file.name} has no column ${lacking.join(", ")}. Load a table from this page.`);
    const changes = rows.map((cells) => {
      const row = table.titles.map((title) => cells[header.indexOf(title)] ?? "");
      const cellsOfLabels = row.slice(1, 1 + width);
      const labels = cellsOfLabels.map((one) => one || (cellsOfLabels.some(Boolean) ? null : ""));
      return [work.keyOf(row), { labels, cells: [row[0], ...row.slice(1 + width)] }];
    });
    work.change(changes);
    for (const [number, question] of $("#classes") ? table.questions.entries() : [])
      addClasses(
        question,
        cards.map((card) => given(card)[card.asked.indexOf(number)]),
      );
    showClasses();
    say(
      `Loaded ${rows.length} rows, of which ${changes.filter(([key]) => cardsByKey.has(key)).length} are on this page.`,
    );
  }

  // Keys and clicks.

  function actionFor({ key, ctrlKey, metaKey, altKey, shiftKey, isComposing, target }) {
    if (isComposing || altKey) return null;
    if (target === $("#class-name")) return key === "Enter" ? addTypedClass : null;
    if (target.matches("input, select, button")) return null;
    if (ctrlKey || metaKey)
      return { z: undo, a: !current.field && (() => select(visible(), current)) }[key.toLowerCase()];
    if (key === "Enter") return shiftKey ? null : confirm;
    if (current.field) return null;
    const columns = getComputedStyle(current.figure.parentElement).gridTemplateColumns.split(" ").length;
    const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
    if (steps) return () => step(steps);
    if (key === "Delete") return omit;
    if (key === " ") return () => (viewer.isOpen ? viewer.close() : viewer.open(current.figure));
    const classes = classesOf(table.questions[asked()]);
    const name = classes[keysOf(classes).indexOf(key.toLowerCase())];
    return name && (() => label(name));
  }

  section.addEventListener("keydown", (event) => {
    const action = actionFor(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
  section.addEventListener("click", (event) => {
    const card = cardOf(event.target);
    if (!card) return;
    click(card, event);
    if (event.target.dataset.answer !== undefined) give(() => [event.target.dataset.answer], false);
    if (event.target !== card.field) focus();
  });
  section.addEventListener("focusin", ({ target }) => {
    if (target.matches("textarea") && target !== current.field) click(cardOf(target), {});
  });
  section.addEventListener("input", ({ target }) => {
    const card = target.matches("textarea") && cardOf(target);
    if (card) work.change([[card.key, { labels: [target.value], cells: card.cells }]], card);
  });
  for (const [id, action] of Object.entries({ download, undo, confirm, omit, "add-class": addTypedClass }))
    $(`#${id}`)?.addEventListener("click", () => (action(), focus()));
  $("#filter").append(new Option("All", "all"), new Option("Not done", "open"), new Option("Done", "done"));
  $("#filter").addEventListener("change", () => (filter(), focus()));
  $("#search").addEventListener("input", filter);
  $("#load").addEventListener("change", async ({ target }) => {
    await load(target.files[0]);
    target.value = "";
    focus();
  });
  if ($("#question")) {
    $("#question").append(...table.questions.map(({ name }) => new Option(name)));
    $("#question").hidden = current.asked.length === 1;
    $("#question").addEventListener("change", () => (showClasses(), focus()));
  }

  showClasses();
  refresh([...cardsByKey.keys()]);
  if (section.matches(".alone")) goTo(cards.find((card) => !isDone(card)) ?? cards[0]);
}

if ($("#labelling")) startLabelling($("#labelling"));
