// SPDX-License-Identifier: MIT OR Apache-2.0
// A table that sorts and searches, and has elements only for the rows in sight.
/* global make, matcher, whole */
/* exported tableView */

const TABLE_ROW = 26;

/**
 * @template {{name: string, image: string}} Row
 * @param {Column<Row>[]} columns The first is sorted by at first.
 * @param {Row[]} rows
 * @param {(row: Row) => void} [choose]
 * @returns {View}
 */
function tableView(columns, rows, choose) {
  const [head, body, tally] = [make("div", "row head"), make("div", "body"), make("p", "tally")];
  const grid = make("div", "grid", head, body);
  const widths = (head.style.gridTemplateColumns = columns.map((column) => column.width).join(" "));
  /** @type {(column: Column<Row>) => boolean} */
  const isNumber = (column) => rows.length > 0 && typeof column.value(rows[0]) === "number";
  let [shown, wanted, sorted, direction] = [rows, "", -1, 1];
  /** @type {Row | undefined} */
  let chosen;

  /** @param {Row} row @param {number} index */
  const rowElement = (row, index) => {
    const cells = columns.map((column) => {
      const text = column.text ? column.text(row) : String(column.value(row));
      const cell = make("span", (isNumber(column) ? "number " : "") + (column.className ? column.className(row) : ""), text);
      cell.title = text;
      cell.setAttribute("role", "cell");
      return cell;
    });
    const element = make("div", "row", ...cells);
    element.setAttribute("role", "row");
    element.setAttribute("aria-selected", String(row === chosen));
    Object.assign(element.style, { top: index * TABLE_ROW + "px", gridTemplateColumns: widths });
    if (choose) {
      element.tabIndex = 0;
      element.onkeydown = (event) => event.key === "Enter" && element.click();
      element.onclick = () => {
        for (const other of body.children) other.setAttribute("aria-selected", String(other === element));
        choose((chosen = row));
      };
    }
    return element;
  };
  const draw = () => {
    body.style.height = shown.length * TABLE_ROW + "px";
    const first = Math.max(0, Math.floor(grid.scrollTop / TABLE_ROW) - 5);
    const inSight = shown.slice(first, first + Math.ceil(innerHeight / TABLE_ROW) + 10);
    body.replaceChildren(...inSight.map((row, index) => rowElement(row, first + index)));
  };
  /** @param {string} text */
  const search = (text) => {
    shown = rows.filter(matcher((wanted = text)));
    tally.textContent = shown.length ? `${whole(shown.length)} of ${whole(rows.length)} functions` : "No function matches the search.";
    grid.scrollTop = 0;
    draw();
  };
  /** @param {Column<Row>} column @param {number} index */
  const sort = (column, index) => {
    [direction, sorted] = [index === sorted ? -direction : isNumber(column) ? -1 : 1, index];
    rows.sort((left, right) => {
      const [one, other] = [column.value(left), column.value(right)];
      return one < other ? -direction : one > other ? direction : 0;
    });
    const order = direction < 0 ? "descending" : "ascending";
    [...head.children].forEach((cell, place) => cell.setAttribute("aria-sort", place === index ? order : "none"));
    search(wanted);
  };

  columns.forEach((column, index) => {
    const button = make("button", isNumber(column) ? "number" : "", column.title);
    button.setAttribute("role", "columnheader");
    button.onclick = () => sort(column, index);
    head.append(button);
  });
  grid.setAttribute("role", "table");
  head.setAttribute("role", "row");
  grid.onscroll = draw;
  sort(columns[0], 0);
  return { element: make("div", "", grid, tally), search };
}
