// Downloads the choices on the page as a CSV table. Each figure holds its row's fixed cells, and a field for each label.
const section = document.querySelector("#labelling");
const { titles, name } = JSON.parse(section.dataset.table);
const figures = [...section.querySelectorAll("figure")];
const fieldsOf = (figure) => [...figure.querySelectorAll("[data-start]")];
const isChanged = (field) => field.value !== field.dataset.start;

// A spreadsheet would run a cell that starts like a formula. Packing takes the apostrophe off again.
function cell(text) {
  const isFormula = /^(\s*[=+\-@]|[\t\r])/.test(text) && !/^[+\-]?\d*\.?\d*$/.test(text);
  return `"${(isFormula ? `'${text}` : text).replaceAll('"', '""')}"`;
}

// A guess that nobody confirmed or changed is no label.
const isConfirmed = (figure) => figure.querySelector(".confirm")?.checked;
const isChosen = (figure) => isConfirmed(figure) || fieldsOf(figure).some(isChanged);

function rows() {
  return figures.filter(isChosen).map((figure) => {
    const [first, ...others] = JSON.parse(figure.dataset.cells);
    const labels = fieldsOf(figure).map((field) => (isConfirmed(figure) || isChanged(field) ? field.value : ""));
    return [first, ...labels, ...others];
  });
}

function refresh() {
  for (const figure of figures) figure.classList.toggle("chosen", isChosen(figure));
  const count = rows().length;
  section.querySelector("#count").textContent = count;
  section.querySelector("#download").disabled = count === 0;
}

section.addEventListener("input", refresh);
section.addEventListener("click", ({ target }) => {
  if (target.dataset.answer === undefined) return;
  fieldsOf(target.closest("figure"))[0].value = target.dataset.answer;
  refresh();
});
section.querySelector("#download").addEventListener("click", () => {
  const table = [titles, ...rows()].map((row) => row.map(cell).join(",")).join("\r\n");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([`\ufeff${table}\r\n`], { type: "text/csv" }));
  link.download = name;
  link.click();
});
refresh();
