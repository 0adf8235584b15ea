// Exports a chart as an image, in the browser. See `_render_download_buttons` in charts.py.
(() => {
  if (window.tcoreIsListening) return;
  window.tcoreIsListening = true;

  const findPlot = (name) => document.querySelector(`[class*="chart-${name}--"] .js-plotly-plot`);

  // An exported image cannot load the page's web font. Plotly would size the legend for that font
  // and then clip the wider fallback, so the export is laid out in a system font.
  const EXPORT_FONT = "Arial, Helvetica, sans-serif";
  const withExportFont = (value) => {
    if (Array.isArray(value)) return value.map(withExportFont);
    if (value?.constructor !== Object) return value;
    const convert = ([key, item]) => [key, key === "family" ? EXPORT_FONT : withExportFont(item)];
    return Object.fromEntries(Object.entries(value).map(convert));
  };

  document.addEventListener("click", ({ target }) => {
    const { chart, format } = target.closest(".save-image")?.dataset ?? {};
    const plot = chart && findPlot(chart);
    if (!plot) return;
    const size = { width: plot.offsetWidth, height: plot.offsetHeight, scale: format === "png" ? 3 : 1 };
    const figure = { data: plot.data, layout: withExportFont(plot.layout) };
    window.Plotly.downloadImage(figure, { format, filename: chart, ...size });
  });
})();
