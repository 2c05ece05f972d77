// SPDX-License-Identifier: MIT OR Apache-2.0
// Putting the views together, and the keys that work everywhere.

/** @param {Model} model */
function start(model) {
  const sceneOf = sceneMaker(model);
  /** @type {Scene} */
  let scene;
  const graph = flameView(() => scene);
  /** @type {Record<string, View>} */
  const tabs = {
    "": graph,
    changes: changesView(),
    functions: functionsView(),
    processes: tasksView(),
    quality: qualityView(),
  };
  const [controls, details] = [controlsView(graph.goToMatch), detailsView()];
  const above = [headingView(), timelineView(), totalView(), controls];
  const main = make("main", "", ...Object.values(tabs).map((view) => view.element));
  document.body.replaceChildren(...above.map((view) => view.element), main, details.element);

  addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
    if (event.defaultPrevented || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Escape") change(scene.state.zoom && !currentTab(scene) ? { zoom: "" } : { chosen: "" });
    if (event.key !== "/") return;
    event.preventDefault();
    controls.field.focus();
    controls.field.select();
  });
  followState((state) => {
    scene = sceneOf(state);
    for (const [name, view] of Object.entries(tabs)) view.element.hidden = name !== currentTab(scene);
    // The tab comes last, because it gets the room that the others leave.
    for (const view of [...above, details, tabs[currentTab(scene)]]) view.show(scene);
  });
}

window.addEventListener("DOMContentLoaded", async () => {
  try {
    start(readModel(await readTables(document.getElementById("data")?.textContent || "")));
  } catch (error) {
    document.body.replaceChildren(
      make("p", "", `This report cannot be shown; it may be cut short, or the browser may be too old. ${error}`),
    );
    throw error;
  }
});
