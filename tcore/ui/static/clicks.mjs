// Plotly reports clicks on points only. This reports clicks and drags anywhere in a chart's axes.
const SPACING_PIXELS = 10;

export default function ({ data: { chartName, allowsDrag }, setTriggerValue }) {
  const controller = new AbortController();
  const options = { capture: true, signal: controller.signal };
  let stroke = null;

  function addPoint(x, y) {
    const { left, bottom, width, height } = stroke.bounds;
    const position = [(x - left) / width, (bottom - y) / height];
    Object.assign(stroke, { x, y });
    if (position.some((fraction) => fraction <= 0 || fraction >= 1)) return;
    stroke.positions.push(position);
    if (!allowsDrag) return;
    const marker = document.createElement("div");
    marker.className = "stroke-marker";
    Object.assign(marker.style, { left: `${x}px`, top: `${y}px` });
    document.body.append(marker);
  }

  function endStroke() {
    stroke = null;
    for (const marker of document.querySelectorAll(".stroke-marker")) marker.remove();
  }

  document.addEventListener("pointerdown", ({ target, button, clientX, clientY }) => {
    const area = target.closest(`[class*="chart-${chartName}--"]`)?.querySelector(".nsewdrag");
    endStroke();
    if (!area || button !== 0) return;
    stroke = { bounds: area.getBoundingClientRect(), positions: [] };
    addPoint(clientX, clientY);
  }, options);

  document.addEventListener("pointermove", ({ clientX, clientY }) => {
    while (stroke) {
      const [dx, dy] = [clientX - stroke.x, clientY - stroke.y];
      const fraction = SPACING_PIXELS / Math.hypot(dx, dy);
      if (fraction > 1) return;
      if (allowsDrag) addPoint(stroke.x + fraction * dx, stroke.y + fraction * dy);
      else endStroke();
    }
  }, options);

  // A "click" event never arrives, since Plotly covers the page while the button is down.
  document.addEventListener("pointerup", () => {
    if (stroke?.positions.length) setTriggerValue("stroke", stroke.positions);
    endStroke();
  }, options);
  document.addEventListener("pointercancel", endStroke, options);

  return () => {
    controller.abort();
    endStroke();
  };
}
