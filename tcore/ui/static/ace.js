// Streamlit reports a slider only on release. While κ is dragged, show its precomputed curves.
(() => {
  if (window.tcoreIsFollowingKappa) return;
  window.tcoreIsFollowingKappa = true;

  const findTraces = (plot, roles) =>
    plot.data.flatMap(({ meta }, index) => (roles.includes(meta) ? [index] : []));

  const decodeFrame = (base64, lengths) => {
    const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
    const values = Array.from(new Float32Array(bytes.buffer));
    return lengths.map((length) => values.splice(0, length));
  };

  // A key press reaches the server at once, so a preview would only delay its result.
  let isDragging = false;
  addEventListener("pointerdown", () => { isDragging = true }, true);
  addEventListener("keydown", () => { isDragging = false }, true);

  const showFrame = (records) => {
    if (!isDragging) return;
    const handle = records.findLast(({ target }) => target.closest(".st-key-kappa"))?.target;
    const plot = handle && document.querySelector('[class*="chart-transformations--"] .js-plotly-plot');
    if (!plot?.layout.meta) return;
    const { kappa, lengths, frames } = JSON.parse(plot.layout.meta);
    const value = Number(handle.value);
    if (!frames[value]) return;
    const curves = findTraces(plot, ["curve"]);
    // These belong to the κ that the server last drew.
    const stale = findTraces(plot, ["band", "residuals", "surface"]);
    // One call draws once. Plotly leaves an attribute unchanged where its value is undefined.
    const y = [...decodeFrame(frames[value], lengths), ...stale.map(() => undefined)];
    const opacity = [...curves.map(() => undefined), ...stale.map(() => Number(value === kappa))];
    window.Plotly.restyle(plot, { y, opacity }, [...curves, ...stale]);
  };
  new MutationObserver(showFrame).observe(document.body, {
    subtree: true,
    attributeFilter: ["aria-valuetext"],
  });
})();
