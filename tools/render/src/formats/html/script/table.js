// SPDX-License-Identifier: MIT OR Apache-2.0
// A table that sorts, follows the keyboard, and has elements only for the rows in sight.

/** A narrow window gives each row two lines, so that names stay whole. */
const NARROW = matchMedia("(max-width: 760px)");

/** @template Row @param {Column<Row>} column @param {Row} row */
function tableCell(column, row) {
  const text = column.text ? column.text(row) : String(column.value(row));
  const cell = make("span", `${column.className} ${column.tone ? column.tone(row) : ""}`, make("span", "", text));
  return withAttributes(column.bar ? withBar(cell, column.bar(row)) : cell, { role: "gridcell", title: text });
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row> | undefined} column
 * @param {boolean} isReversed Figures fall and words rise, unless this is set.
 */
function sortedRows(rows, column, isReversed) {
  if (!column) return rows;
  const values = rows.map(column.value);
  const direction = (typeof values[0] === "number") === isReversed ? 1 : -1;
  const order = [...values.keys()].sort((left, right) =>
    values[left] < values[right] ? -direction : values[left] > values[right] ? direction : 0,
  );
  return order.map((index) => rows[index]);
}

/**
 * @template Row
 * @param {string} name What the rows are, in one word.
 * @param {(row: Row, gesture: string) => void} choose
 * @param {boolean} followsArrows Whether the arrow keys choose a row, or only Enter does.
 */
function tableOf(name, choose, followsArrows) {
  const [head, body] = [withAttributes(make("div", "row head"), { role: "row" }), make("div", "body")];
  const rowsElement = withAttributes(make("div", "rows", body), { tabindex: 0, role: "rowgroup", "aria-label": name });
  /** @type {TableContents<Row>} */
  let contents = { columns: [], rows: [] };
  /** @type {(row: Row) => boolean} */
  let isChosen = () => false;
  let [order, isReversed, cursor] = ["", false, -1];
  const sorted = remembering(/** @type {typeof sortedRows<Row>} */ (sortedRows));
  const sortColumn = () =>
    [order, contents.order].map((title) => contents.columns.find((column) => column.title === title)).find(Boolean);
  const rows = () => sorted(contents.rows, sortColumn(), isReversed);
  const rowHeight = () => (NARROW.matches ? 38 : 25);

  // Elements that stay keep the text that the reader has selected in them.
  const fill = remembering(
    /** @type {(all: Row[], first: number, end: number, height: number) => void} */
    (all, first, end, height) => {
      const elements = all.slice(first, end).map((row, place) => {
        const element = make("div", "row", ...contents.columns.map((column) => tableCell(column, row)));
        Object.assign(element.style, { top: `${(first + place) * height}px`, height: `${height}px` });
        element.addEventListener("click", () => choose(all[(cursor = first + place)], ""));
        return withAttributes(element, { role: "row", id: `${name}-${first + place}` });
      });
      body.replaceChildren(...elements);
    },
  );
  const draw = () => {
    const [all, height] = [rows(), rowHeight()];
    body.style.height = `${all.length * height}px`;
    const first = Math.max(0, Math.floor(rowsElement.scrollTop / height) - 3);
    fill(all, first, first + Math.ceil(innerHeight / height) + 6, height);
    [...body.children].forEach((element, place) => {
      element.setAttribute("aria-selected", String(isChosen(all[first + place])));
      element.classList.toggle("cursor", first + place === cursor);
    });
    rowsElement.setAttribute("aria-activedescendant", `${name}-${cursor}`);
    head.style.marginRight = `${rowsElement.offsetWidth - rowsElement.clientWidth}px`;
  };
  const drawHead = () => {
    const cells = contents.columns.map((column) => {
      const cell = button(column.className, column.title, () => {
        [order, isReversed, cursor] = [column.title, column === sortColumn() && !isReversed, -1];
        rowsElement.scrollTop = 0;
        drawHead();
        draw();
      });
      const falls = column.className.includes("number") !== isReversed;
      return withAttributes(cell, {
        role: "columnheader",
        "aria-sort": column !== sortColumn() ? "none" : falls ? "descending" : "ascending",
      });
    });
    refill(head, cells);
  };
  /** @param {number} place */
  const goTo = (place) => {
    cursor = Math.max(0, Math.min(place, rows().length - 1));
    if (followsArrows && rows().length) choose(rows()[cursor], "move");
    const top = cursor * rowHeight();
    rowsElement.scrollTop = Math.min(
      Math.max(rowsElement.scrollTop, top + rowHeight() - rowsElement.clientHeight),
      top,
    );
    draw();
  };
  onKeys(rowsElement, {
    ArrowUp: () => goTo(cursor - 1),
    ArrowDown: () => goTo(cursor + 1),
    Home: () => goTo(0),
    End: () => goTo(Infinity),
    Enter() {
      goTo(cursor);
      if (rows().length) choose(rows()[cursor], "");
    },
  });
  rowsElement.addEventListener("scroll", draw);
  keepDrawn(rowsElement, draw);
  return {
    element: withAttributes(make("div", "grid", head, rowsElement), { role: "grid", "aria-label": name }),
    /** @param {TableContents<Row>} shown @param {(row: Row) => boolean} test Whether a row is the chosen one. */
    show(shown, test) {
      const isNew = shown !== contents;
      [contents, isChosen] = [shown, test];
      if (isNew) drawHead();
      const chosen = rows().findIndex(isChosen);
      if (isNew || (chosen >= 0 && followsArrows)) cursor = chosen;
      if (isNew) rowsElement.scrollTop = 0;
      draw();
    },
  };
}
