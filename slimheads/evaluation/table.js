// Rows of cells to CSV and back.

// A spreadsheet would run a cell that starts like a formula. Packing takes the apostrophe off again.
const isFormula = (text) => /^(\s*[=+\-@]|[\t\r])/.test(text) && !/^[+\-]?\d*\.?\d*$/.test(text);

function toCsv(rows) {
  const cell = (text) => `"${(isFormula(text) ? `'${text}` : text).replaceAll('"', '""')}"`;
  return `\ufeff${rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("")}`;
}

// A spreadsheet may have saved it again, with semicolons or tabs.
function fromCsv(csv) {
  const separator = csv.match(/[,;\t]/)?.[0] ?? ",";
  const cells = new RegExp(`(?:"((?:[^"]|"")*)"|([^${separator}\\r\\n]*))(${separator}|\\r?\\n|$)`, "g");
  const rows = [[]];
  for (const [, quoted, plain, ending] of csv.matchAll(cells)) {
    const text = quoted?.replaceAll('""', '"').replaceAll("\r\n", "\n") ?? plain;
    rows.at(-1).push(text.startsWith("'") && isFormula(text.slice(1)) ? text.slice(1) : text);
    if (ending !== separator) rows.push([]);
  }
  return rows.filter((row) => row.some(Boolean));
}
